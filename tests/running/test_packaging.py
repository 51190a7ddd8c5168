"""The file's shape, its metadata and its wheel."""

import ast
import os
import re
import shutil
import subprocess
import sys

from helpers import MANUAL, ROOT

import cora_demo_stepwise as demo

SOURCE = (ROOT / "cora_demo_stepwise.py").read_text(encoding="utf-8")


def test_inline_metadata_equals_the_requirements():
    inline = re.findall(r'^#     "(.+)",$', SOURCE.split("\n# ///\n")[0], re.MULTILINE)
    assert inline == (ROOT / "requirements.txt").read_text().split()


def test_torch_and_pyg_have_upper_bounds():
    for name in ("torch", "torch-geometric"):
        assert re.search(f"^{name}>=.*,<", (ROOT / "requirements.txt").read_text(), re.MULTILINE)


def test_it_runs_pasted_into_a_cell_under_a_torch_without_jit_script(mirror, tmp_path):
    cell = (
        "import gc, sys, torch; vars(torch.jit).pop('script', None); "
        "sys.argv = ['ipykernel_launcher.py', '-f', 'kernel.json']; "
        "exec(sys.stdin.buffer.read()); print('frozen:', gc.get_freeze_count() > 1000)"
    )
    source = SOURCE.replace(demo.PLANETOID, mirror.url).replace(
        "epochs: int = 200", "epochs: int = 1"
    )
    env = os.environ | {"CORA_DEMO_DATA": str(tmp_path)}
    run = subprocess.run(
        [sys.executable, "-c", cell],
        input=source.encode(),
        cwd=tmp_path,
        env=env,
        capture_output=True,
    )
    assert (run.returncode, run.stderr) == (0, b"")
    assert b"== summary" in run.stdout and b"frozen: False" in run.stdout


def test_the_lecture_has_few_imports():
    nodes = list(ast.walk(ast.parse(SOURCE)))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    outside = {module.split(".")[0] for module in modules} - sys.stdlib_module_names
    six = {"torch", "torch_geometric", "networkx", "scipy", "numpy", "matplotlib"}
    assert outside == six | {"requests", "tqdm"}


def test_it_uses_no_private_name_of_a_library():
    names = [node.attr for node in ast.walk(ast.parse(SOURCE)) if isinstance(node, ast.Attribute)]
    private = {name for name in names if name.startswith("_") and not name.endswith("__")}
    assert private <= {"_replace", "_asdict", "_fields"}  # which are public, in a NamedTuple


def test_the_companions_use_only_the_declared_names():
    used = set()
    for path in (ROOT / "companions").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module == demo.__name__:
                used |= {name.name for name in node.names}
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "demo":
                used.add(node.attr)
    manual = set(re.findall(r"\w+", MANUAL))
    assert used <= set(demo.__all__) <= used | manual


def test_python_3_9_is_told_the_version_before_any_import():
    ast.parse(SOURCE, feature_version=(3, 9))
    code = "import sys, runpy; sys.version_info = (3, 9, 6); runpy.run_path(sys.argv[1])"
    command = [sys.executable, "-S", "-c", code, ROOT / "cora_demo_stepwise.py"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (1, "This lecture needs Python 3.10 or newer.\n")


def test_the_wheel_installs_a_command_that_gives_the_lecture(tmp_path):
    source, target = tmp_path / "source", tmp_path / "installed"
    source.mkdir()
    for name in ("cora_demo_stepwise.py", "pyproject.toml", "requirements.txt", "README.md"):
        shutil.copy(ROOT / name, source)
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    pip = [sys.executable, "-m", "pip", "install", "-q", *offline, "--target", target, source]
    subprocess.run(pip, check=True)
    command = [target / "bin" / "cora-demo", "--dataset", "synthetic", "--only", "overview"]
    env = os.environ | {"PYTHONPATH": str(target)}
    assert "Homophily" in subprocess.check_output(command, cwd=tmp_path, env=env, text=True)
