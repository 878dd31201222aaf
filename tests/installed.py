"""Install the project into a new environment, which borrows this one's libraries but not its fuzzyseg."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from workbench import ROOT


def pip(*arguments):
    subprocess.run(
        [sys.executable, "-m", "pip", *map(str, arguments), "-q", "--no-deps", "--no-build-isolation"],
        check=True,
    )


def build_wheel(folder, source=ROOT):
    pip("wheel", source, "--wheel-dir", folder)
    return next(folder.glob("fuzzyseg-*.whl"))


def install(folder, wheel):
    """Give the new environment's `fuzzyseg` command."""
    venv.create(folder, symlinks=True)
    pip("--python", folder / "bin" / "python", "install", wheel)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return Path(folder / "bin" / "fuzzyseg")
