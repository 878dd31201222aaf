import ast
import re
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions

from installed import build_wheel, install
from workbench import ROOT, study, table


def test_a_wheel_works_from_an_empty_folder_and_a_reinstall_reruns_nothing(tmp_path):
    wheel = build_wheel(tmp_path / "wheel")
    fuzzyseg, home = install(tmp_path / "first env", wheel), tmp_path / "home"
    study(home, 2)

    def call(program, *arguments):
        done = subprocess.run([program, *arguments], cwd=home, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    assert "examples:" in call(fuzzyseg, "--help")
    assert "the results are in found" in call(fuzzyseg, "segment", "scans", "--out", "found")
    assert "phantoms" in call(fuzzyseg, "demo", "--dry-run")
    call(fuzzyseg, "init", "scans", "--method", "cyst-auto")
    assert "The results are in" in call(fuzzyseg, "run", "config.yaml")
    assert len(table(home, "cases", "first-look")) == 2 and (home / "results" / "report.html").exists()
    assert "Nothing to be done" in call(install(tmp_path / "second env", wheel), "run", "config.yaml")


def test_a_git_url_gives_a_complete_package(tmp_path):
    names = zipfile.ZipFile(build_wheel(tmp_path, f"git+{ROOT.as_uri()}")).namelist()
    needed = [
        "workflow/Snakefile",
        "workflow/profiles/slurm/config.yaml",
        "config/config.yaml",
        "models/gnf.json",
    ]
    assert {f"fuzzyseg/{name}" for name in needed} <= set(names)


def test_every_imported_library_is_declared_and_pinned():
    def names(requirements):
        return {re.split(r"[=<>\s]", line)[0].lower().replace("_", "-") for line in requirements}

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    base, extras = names(project["dependencies"]), project["optional-dependencies"]
    assert base <= names((ROOT / "requirements" / "run.txt").read_text().splitlines())
    providers = packages_distributions()
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = (getattr(node, "module", None) or node.names[0].name).partition(".")[0]
                if module not in {*sys.stdlib_module_names, "fuzzyseg"}:
                    extra = "train" if "training" in path.parts else "label" if "label" in path.parts else ""
                    allowed = base | names(extras.get(extra, ()))
                    assert names(providers.get(module, [module])) & allowed, (path, module)
