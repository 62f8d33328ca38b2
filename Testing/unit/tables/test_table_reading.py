import datetime

import openpyxl
import pytest

from RadiomicsGSPLib.core.errors import InputError
from RadiomicsGSPLib.io.tables import read_table

CLEAN = "patient,image,suv\n007,a.nii,7.5\nNA,b.nii,-0.25\n"
ROWS = [{"patient": "007", "image": "a.nii", "suv": "7.5"}, {"patient": "NA", "image": "b.nii", "suv": "-0.25"}]
EUROPEAN = CLEAN.replace(",", ";").replace("7.5", "7,5").replace("0.25", "0,25")


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        EUROPEAN,
        "sep=;\n" + EUROPEAN,
        "Sarcomas, 2024\n" + EUROPEAN,
        "Sarcomas,,\n,,\n" + CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("7.5", '"7,5"').replace("-0.25", '"-0,25"'),
        ",patient,image,suv\n0,007,a.nii,7.5\n1,NA,b.nii,-0.25\n",
        CLEAN.replace("NA,", "patient,image,suv\nNA,"),
    ],
)
def test_files_as_people_save_them_read_like_the_clean_one(read, text):
    assert read(text).rows == ROWS


def test_a_workbook_reads_like_the_clean_file(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["A cover sheet"])
    sheet = book.create_sheet()
    day = datetime.datetime(2024, 1, 31)
    for row in (["Title"], [], [*ROWS[0], "day"], ["007", "a.nii", 7.5, day], [], ["NA", "b.nii", "-0.25", day]):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx")
    assert table.rows == [row | {"day": "2024-01-31"} for row in ROWS]
    assert table.lines == [4, 6]


def test_required_names_tell_the_header_from_a_title_as_wide(read):
    table = read("Exported,2024\n Image ,MASK\na,b\n", required=("image", "mask"))
    assert (table.texts("image"), table.texts("mask"), table.lines) == (["a"], ["b"], [3])


@pytest.mark.parametrize("cell", ["<0.1", "inf", "1_000", "5 ml", '"1,234"', "#DIV/0!"])
def test_text_among_numbers_is_refused_with_its_line(read, cell):
    table = read(f"id,x\na,1\nb,NA\nc,{cell}\n")
    with pytest.raises(InputError, match=r"column 'x'.* but line 4 has '[^']*'\. "):
        table.numbers("x")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b,a\n1,2,3\n", "2 columns named 'a'"),
        ("a,b\n1,2\n3,4,5\n", "line 3: '5' is in column 3"),
        ('a,b\n1,"2\n3,4\n', "line 2.*quotation"),
        ("a;b\n1,5;2\n2,5;1.234\n", "line 3: '1.234'.*ambiguous"),
        ("id,x\na,1\nb,2\nTotal,3\n", "line 4: 'Total'"),
        ("a,b\nZürich,1\n".encode("cp1252"), "CSV UTF-8"),
        ("a,b\n1,2\n".encode("utf-16-le"), "CSV UTF-8"),
    ],
)
def test_an_unclear_file_is_refused_with_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["t.xlsx", "t.json"])
def test_a_damaged_file_is_refused(read, name):
    with pytest.raises(InputError, match=name):
        read(CLEAN, name)


def test_a_missing_column_is_named_with_the_nearest(read):
    with pytest.raises(InputError, match="Did you mean 'image'"):
        read(CLEAN, required=["images"])
