import ast
import subprocess
import sys
import tomllib
from importlib import metadata

from RadiomicsGSPSlicer import ROOT, wheels

ABSENT = ("msgspec", "yaml", "pywt", "cc3d", "isal", "threadpoolctl", "openpyxl", "matplotlib", "jinja2", "joblib")
NEVER = ("pandas", "sklearn", "statsmodels", "click", "rich")


def run_without(modules, code):
    start = f"import sys; sys.path[:0] = {[str(ROOT), str(ROOT / 'RadiomicsGSP')]}; "
    blocked = f"sys.modules.update(dict.fromkeys({modules})); "
    done = subprocess.run([sys.executable, "-c", start + blocked + code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_workbench_the_demo_and_suv_load_before_any_package_is_installed():
    code = "from RadiomicsGSPSlicer.scene import workbench, comparing, loading; loading.read_demo(); "
    run_without(ABSENT + NEVER, code + "import RadiomicsGSPLib.io.dicom.series")


def test_each_group_of_packages_suffices_for_its_work():
    run_without(ABSENT[6:] + NEVER, "from RadiomicsGSPSlicer.scene.results import warm_up; warm_up()")
    run_without(ABSENT[6:9] + NEVER, "import RadiomicsGSPLib.cohort.batch, RadiomicsGSPLib.cohort.inspection")
    run_without(ABSENT[9:] + NEVER, "import RadiomicsGSPLib.report.lesion")


def test_slicer_is_asked_for_the_same_versions_as_pip():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    assert {line for group in wheels.GROUPS.values() for line in group} <= set(declared)


def test_an_installation_holds_every_other_package_at_its_version(tmp_path):
    arguments = wheels.pip_arguments(["PyYAML>=6"], tmp_path)
    pins = (tmp_path / "constraints.txt").read_text().split()
    assert arguments == ["--only-binary=:all:", "-c", str(tmp_path / "constraints.txt"), "PyYAML>=6"]
    assert {f"{name}==={metadata.version(name)}" for name in ("numpy", "scipy", "vtk", "simpleitk")} <= set(pins)
    assert not any(pin.startswith("pyyaml") for pin in pins)


def test_the_modules_folder_is_as_slicer_needs_it_for_a_dropped_clone():
    (entry,) = (ROOT / "RadiomicsGSP").glob("*.py")
    classes = {node.name: node for node in ast.parse(entry.read_text("utf-8")).body if isinstance(node, ast.ClassDef)}
    assert [ast.unparse(base) for base in classes[entry.stem].bases] == ["ScriptedLoadableModule"]
