import datetime
import re
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from RadiomicsGSPLib.core.errors import InputError
from RadiomicsGSPLib.io.tables import Table, parse_number, read_table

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
    table = read(text)
    assert [row | {"suv": row["suv"].replace(",", ".")} for row in table.rows] == ROWS
    assert table.numbers("suv").tolist() == [7.5, -0.25]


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
        ("a,b,c\n1,2,3\n4,6\n", "line 3: it has 2 cells where the header has 3"),
        ("a,b,c\n1,3\n4,6\n", "line 2: it has 2 cells"),
        ("a,b,c,\n1,2,3,\n4,6,\n7,8,9,\n", "line 3: it has 3 cells"),
        ("a,b,c\n1,2,\n4,5,5,\n7,8,\n", "line 3: it has 4 cells"),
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


def test_cells_keep_their_text_and_give_numbers_where_asked(read):
    table = read("patient;levels;dose\na;4,7;370,125\nb;2;1,250\n")
    assert table.texts("levels") == ["4,7", "2"]
    assert table.numbers("dose").tolist() == [370.125, 1.25]
    assert (table.number("370,125"), table.number("1.234"), table.number("x")) == (370.125, None, None)


def test_a_copied_column_with_commas_gives_numbers_beside_decimal_points(read):
    table = read('age,suv,count\n"61,5",1.234,"1,234"\n"70,125",2.5,7\n')
    assert (table.numbers("age").tolist(), table.numbers("suv").tolist()) == ([61.5, 70.125], [1.234, 2.5])
    assert table.number("1,234") is None


@pytest.mark.parametrize("text", ["a;b\n1,5;2\n2,5;1.234\n", "a;b\n1;2,5\n2;1.5\n"])
def test_a_point_among_decimal_commas_is_refused_where_a_number_is_needed(read, text):
    with pytest.raises(InputError, match=r"line 3 has '1\."):
        read(text).numbers("b")


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def with_formula(path, cell, calculated):
    """B2 is ``cell`` in XML, in a file that Excel has calculated, or that a library has written."""
    with zipfile.ZipFile(workbook(path, cases=[["patient", "weight"], ["a", "=35*2"]])) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            text = re.sub(r'<c r="B2".*?</c>', cell, text)
            archive.writestr(name, text.replace('fullCalcOnLoad="1"', "") if calculated else text)
    return path


@pytest.mark.parametrize("value", ["", "<v></v>", "<v>0</v>"])
def test_a_formula_that_nothing_has_calculated_is_refused(value, tmp_path):
    with pytest.raises(InputError, match=r"cell B2.*formula"):
        read_table(with_formula(tmp_path / "t.xlsx", f'<c r="B2"><f>35*2</f>{value}</c>', calculated=False))


@pytest.mark.parametrize(("kind", "value"), [("n", "70"), ("n", "0"), ("str", ""), ("str", "heavy")])
def test_a_calculated_formula_gives_its_value(kind, value, tmp_path):
    path = with_formula(tmp_path / "t.xlsx", f'<c r="B2" t="{kind}"><f>X1</f><v>{value}</v></c>', calculated=True)
    assert read_table(path).texts("weight") == [value]


CASES = [["patient", "image", "mask"], ["a", "a.nii", "a.nrrd"]]


@pytest.mark.parametrize(
    "more",
    [
        CASES,
        [["Site 2"], ["Mask", "Image", "who", "age", "sex"], ["b.nrrd", "b.nii", "b", 60, "F"]],
        [["b", "b.nii", "b.nrrd"]],
    ],
)
def test_a_second_sheet_of_cases_is_refused(more, tmp_path):
    with pytest.raises(InputError, match="'one' and 'two'"):
        read_table(workbook(tmp_path / "t.xlsx", one=CASES, two=more), required=["image", "mask"])


def test_sheets_that_hold_no_cases_are_passed_over(tmp_path):
    codes, sums = [["column", "meaning"], ["image", "The PET"]], [["patient", "count"], ["a", "=1+1"]]
    path = workbook(tmp_path / "t.xlsx", codes=codes, cases=CASES, sums=sums, template=CASES[:1], hidden=CASES)
    assert read_table(path, required=["image", "mask"]).texts("image") == ["a.nii"]


def test_an_accent_in_two_spellings_is_one_text_and_a_path_keeps_its_own(read):
    table = read("site,image\nZ\u00fcrich,Ko\u0308ln.nii\nZu\u0308rich,b.nii\n")
    assert (table.texts("site"), table.texts("image")[0]) == (["Z\u00fcrich"] * 2, "Ko\u0308ln.nii")


def test_a_column_of_number_characters_is_read_as_its_cells_are():
    random = np.random.default_rng(0)
    for text in ("1e999", "", *("".join(random.choice(list("019.eE+-"), random.integers(1, 6))) for _ in range(2000))):
        table = Table(Path("t"), ["x"], [{"x": text}], [2])
        if (number := parse_number(text)) is None:
            with pytest.raises(InputError, match="must hold numbers"):
                table.numbers("x")
        else:
            np.testing.assert_array_equal(table.numbers("x"), [number])
