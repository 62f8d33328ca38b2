"""The commands and their reports, from end to end."""

import base64
import io
import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pandas as pd
import pytest
from support.study import NAMES, SIGNAL, cohort, repeated, run

from RadiomicsGSPLib import Settings, robustness
from RadiomicsGSPLib.io.tables import read_table, write_table
from RadiomicsGSPLib.report.robustness import _methods
from RadiomicsGSPLib.report.words import extraction, extraction_from_provenance

HOSTILE = '=SUM(A1)<script>alert("$\\x$")</script>'
METHOD = "<b>$a_$"
ARGUMENTS = {
    "robustness": [],
    "similarity": ["--target", HOSTILE, "--top", 5],
    "model": ["--outcome", "y", "--classifier", "lda", "--classifier", "logistic", "--repeats", 1, "--folds", 3],
}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("study"), Settings.load("pet")
    table = repeated(cohort(24), "method", [METHOD, "max40"]).rename(columns={SIGNAL: HOSTILE})
    table = table.assign(site=["A", "A", "B"] * 16, jaccard=0.7, settings_hash=settings.hash)
    write_table(folder / "t.csv", list(table), table.to_dict("records"), {"settings": settings.to_dict()})
    for command, arguments in ARGUMENTS.items():
        result = run(
            command,
            folder / "t.csv",
            "--features",
            "original_*",
            "--features",
            HOSTILE,
            *arguments,
            "-o",
            folder / command,
        )
        assert result.exit_code == 0, result.output
        (folder / f"{command}.log").write_text(result.stderr)
    return folder


@pytest.mark.parametrize(
    ("path", "columns"),
    [
        ("robustness/icc.csv", "feature icc"),
        ("similarity/similarity.csv", "target feature pearson spearman dcor mic cosine consensus"),
        ("model/performance.csv", "feature_set classifier auc auc_low auc_high"),
    ],
)
def test_the_main_tables_have_their_public_columns(folder, path, columns):
    assert pd.read_csv(folder / path)[columns.split()].notna().all(axis=None)


@pytest.mark.parametrize("command", ARGUMENTS)
def test_a_page_is_self_contained_and_keeps_names_as_text(folder, command):
    page = Page(folder / command / "report.html")
    assert METHOD in page.text and (HOSTILE in page.text or command == "robustness")
    assert page.tags.isdisjoint({"script", "b", "link"})
    assert (
        len(page.links)
        == len(list((folder / command).glob("*.svg")))
        == len(list((folder / command).glob("*.png")))
        > 2
    )
    for link in page.links:
        drawing = ElementTree.fromstring(
            base64.b64decode(link.removeprefix("data:image/svg+xml;base64,"), validate=True)
        )
        assert not any(element.tag.endswith("script") for element in drawing.iter())
    assert not re.search(r"\bnan\b|https?:", page.text)
    for table in (folder / command).glob("*.csv"):
        assert not re.search(r'(^|,)"?=', table.read_text(encoding="utf-8"), re.MULTILINE)


def test_a_page_opens_with_findings_and_ends_with_the_methods_used(folder):
    findings, methods = Page(folder / "model/report.html").text.split("Draft methods paragraph")
    assert findings.index("Findings") < findings.index("are optimistic") < findings.index("Performance")
    assert "Events are too few" in findings and "the strongest baseline: the paired difference" in findings
    for phrase in ("2 × 2 × 2 mm", "0.25 wide from 0", "1 repeat of stratified 3-fold", "LASSO"):
        assert phrase in methods
    assert "forest" not in methods and "ComBat" not in methods


def test_methods_are_not_taken_from_another_table_s_provenance():
    assert extraction_from_provenance({"settings": Settings.load("ct").to_dict()}, ["s1"]).startswith("[Describe")
    assert "Laplacian of Gaussian (sigma 0.5" in extraction(Settings.load("psma-paper"))


def test_long_commands_show_progress(folder):
    assert "Fitting folds: 42 of 42" in (folder / "model.log").read_text()
    assert "Comparing features: 11 of 11" in (folder / "similarity.log").read_text()


def test_predict_prints_or_writes_and_reports_failed_rows(folder, tmp_path):
    printed = run("predict", folder / "model", folder / "t.csv")
    assert printed.exit_code == 0 and len(pd.read_csv(io.StringIO(printed.stdout))) == 24
    table = read_table(folder / "t.csv")
    rows = [row | dict.fromkeys([*NAMES, HOSTILE], "") if row["patient"] == "000" else row for row in table.rows]
    write_table(tmp_path / "new.csv", table.columns, rows)
    assert run("predict", folder / "model/model.json", tmp_path / "new.csv", "-o", tmp_path / "p.xlsx").exit_code == 1
    assert read_table(tmp_path / "p.xlsx").texts("status")[:2] == ["failed", "ok"]


def test_mistakes_end_in_a_message(folder):
    table = folder / "t.csv"
    for arguments, message in (
        (["robustness", table, "-o", folder / "model"], "holds the report of 'model'"),
        (["robustness", table, "-o", table], "a file is in the way"),
        (["robustness", table, "--by", "metod", "-o", folder / "x"], "Did you mean 'method'"),
        (["similarity", table, "--where", "site", "-o", folder / "x"], "COLUMN=VALUE"),
        (["predict", table, table], "not a usable model"),
        (["predict", folder / "model", table, "-o", table], "would be overwritten"),
        (["predict", folder / "model", table, "-o", folder / "model/predictions.csv"], "belongs to the study"),
    ):
        result = run(*arguments)
        assert result.exit_code == 2 and message in result.stderr


@pytest.mark.parametrize("name", ["report.html", "volume.csv"])
def test_a_user_s_own_file_is_never_replaced(folder, tmp_path, name):
    (tmp_path / name).write_text("mine")
    result = run("robustness", folder / "t.csv", "--where", "method=max40", "-o", tmp_path)
    assert result.exit_code == 2 and name in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_methods_describe_the_perturbations_of_the_provenance(tmp_path):
    table = repeated(cohort(), "perturbation", [0, 1])
    provenance = {"settings_hash": "s1", "batch": {"perturb": 1, "seed": 7}}
    write_table(tmp_path / "t.csv", list(table), table.to_dict("records"), provenance)
    assert re.search(r"seed 7.*0\.5 voxel.*SD of 2\.5 mm", next(_methods(robustness(tmp_path / "t.csv"))))
    assert next(_methods(robustness(table))).startswith("[Describe the perturbations")


def test_a_second_run_removes_its_own_stale_files_only(folder, tmp_path):
    (tmp_path / "mine.csv").write_text("mine")
    (tmp_path / "icc.csv").write_text("stale")
    (tmp_path / "study.json").write_bytes((folder / "robustness/study.json").read_bytes())
    assert run("robustness", folder / "t.csv", "--where", "method=max40", "-o", tmp_path).exit_code == 0
    assert sorted(path.name for path in tmp_path.glob("*.csv")) == ["mine.csv", "scanner.csv", "volume.csv"]
    assert json.loads((tmp_path / "study.json").read_text())["options"]["site"] == "site"
