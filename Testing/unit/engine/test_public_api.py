"""The top level: everything is there, says what it takes, and has an example that runs."""

import ast
import doctest
import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

import RadiomicsGSPLib as library
from RadiomicsGSPLib import Image, InputError, Region, batch, extract, read_case, write_image, write_regions
from RadiomicsGSPLib.cohort.phantom import write_cohort

ROOT = Path(library.__file__).parents[1]
PUBLIC = {name: getattr(library, name) for name in library.__all__}
FUNCTIONS = {name: item for name, item in PUBLIC.items() if inspect.isfunction(item)}
SOURCES = sorted(path for folder in ("RadiomicsGSPLib", "RadiomicsGSP") for path in (ROOT / folder).rglob("*.py"))


def test_a_notebook_finds_every_name_and_importing_loads_nothing_heavy():
    assert {"extract", "batch", "ComBat", "ReadOptions"} <= set(dir(library))
    code = "import sys, RadiomicsGSPLib; dir(RadiomicsGSPLib); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_the_manual_imports_from_the_top_only():
    pages = "".join(path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")])
    assert not re.findall(r"from RadiomicsGSPLib\.\S+ import", pages)
    names = {name for line in re.findall(r"from RadiomicsGSPLib import ([\w, ]+)", pages) for name in line.split(",")}
    assert {name.strip() for name in names} <= set(PUBLIC)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_lists_its_parameters_and_has_an_example(name):
    text = inspect.getdoc(FUNCTIONS[name])
    listed = re.findall(r"\w+", " ".join(re.findall(r"(?m)^[\w*].*(?=\n    )", text.partition("Parameters\n")[2])))
    assert set(inspect.signature(FUNCTIONS[name]).parameters) <= set(listed)
    assert ">>> " in text


def test_every_example_runs(tmp_path, monkeypatch):
    files = tmp_path / "files"
    manifest = write_cohort(files, 24)
    image, regions = read_case(files / "scans/P001_pet.nrrd", files / "scans/P001.seg.nrrd")
    write_image(image, files / "pet.nii.gz")
    write_image(Image(np.rint(20 * image.array - 60), image.affine, "HU"), files / "ct.nii.gz")
    for name in ("mask.nii.gz", "lesions.seg.nrrd"):
        write_regions(regions, image, files / name)
    batch(manifest, files / "cohort.csv", "pet", perturb=1, jobs=2)
    runner, finder = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS), doctest.DocTestFinder()
    worked = {"cells.py", "counting.py", "layout.py", "lines.py", "padded.py"}  # test_texture.py runs these
    for path in (path for path in SOURCES if path.parent.name != "texture" or path.name not in worked):
        if ">>> " in path.read_text(encoding="utf-8") and path.is_relative_to(ROOT / "RadiomicsGSPLib"):
            name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
            module = __import__(name, fromlist=["_"])
            for test in finder.find(module, globs=PUBLIC | {"np": np} | vars(module)):
                if test.examples:
                    monkeypatch.chdir(shutil.copytree(files, tmp_path / test.name, copy_function=os.link))
                    runner.run(test)
    assert runner.failures == 0 and runner.tries > len(FUNCTIONS)


def test_no_template_is_an_f_string_and_only_the_command_line_names_flags():
    """Users' text in a template could be taken for a field; and a flag means nothing in Python or Slicer."""
    faults = []
    for path in SOURCES:
        tree = ast.parse(path.read_bytes())
        documents = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and re.fullmatch(r"Note|Flag|Undefined|\w+Error", ast.unparse(node.func)):
                has_values = any(keyword.arg != "code" for keyword in node.keywords)
                if has_values and node.args and isinstance(node.args[0], ast.JoinedStr):
                    faults.append((path.name, node.lineno))
            if isinstance(node, ast.Constant) and id(node) not in documents and "cli" not in path.parts:
                faults += [(path.name, node.lineno)] if re.search(r"\s--[a-z]", str(node.value)) else []
    assert faults == []


@pytest.mark.parametrize("shape", [(9, 7, 5), (9, 7)])
def test_images_and_regions_go_to_simpleitk_and_back(shape):
    random = np.random.default_rng(0)
    theirs = sitk.GetImageFromArray(random.integers(0, 99, shape[::-1]).astype("i2"))
    theirs.SetSpacing((1.5, 2.0, 3.0)[: len(shape)])
    theirs.SetOrigin((10.0, -20.0, 5.0)[: len(shape)])
    theirs.SetDirection((0, -1, 0, 1, 0, 0, 0, 0, -1) if len(shape) == 3 else (0, -1, 1, 0))
    labels = (theirs > 60) + (theirs > 90)
    image, region = Image.from_sitk(theirs, "HU"), Region.from_sitk(labels, "Bright", label=2).cropped()
    index = (3, 2, 1)[: len(shape)]
    back = image.to_sitk()
    assert back[(*index, 0)[:3]] == theirs[index]
    place = back.TransformIndexToPhysicalPoint((*index, 0)[:3])[: len(shape)]
    assert place == pytest.approx(theirs.TransformIndexToPhysicalPoint(index))
    for like in (image, theirs):
        assert (sitk.GetArrayFromImage(region.to_sitk(like)) == sitk.GetArrayFromImage(theirs > 90)).all()
    few = {"families": "statistics", "resampling.spacing": 0, "resampling.whole_numbers": False}
    [row] = extract(image, region, overrides=few).rows
    assert row["original_statistics_minimum"] > 90
    with pytest.raises(InputError, match="2 labels"):
        Region.from_sitk(labels)
