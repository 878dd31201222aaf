"""`make test-cluster` runs this against a one-node Slurm."""

import subprocess

import pytest
from installed import build_wheel, install
from workbench import outcome

pytestmark = pytest.mark.cluster
QUICK_POLLING = ["--slurm-status-command", "squeue", "--slurm-init-seconds-before-status-checks", "2"]
QUICK_POLLING += ["--seconds-between-status-checks", "1"]


def test_the_demo_through_sbatch_equals_a_local_run(tmp_path):
    fuzzyseg = install(tmp_path / "env", build_wheel(tmp_path / "wheel"))
    site = ["--profile", "slurm", "--account", "lab", "--partition", "main", *QUICK_POLLING]
    subprocess.run([fuzzyseg, "demo", "--out", "cluster", *site], cwd=tmp_path, check=True)
    subprocess.run(
        [fuzzyseg, "demo", "--out", "local", "--until", "tables", "masks"], cwd=tmp_path, check=True
    )
    assert outcome(tmp_path / "cluster") == outcome(tmp_path / "local")
    assert (tmp_path / "cluster" / "report.html").exists()

    submitted = subprocess.check_output(
        ["squeue", "--noheader", "--states", "all", "--format", "%T %a %P"], text=True
    )
    shards = list(tmp_path.glob("cluster/.fuzzyseg/stages/load/*"))
    assert submitted.splitlines() == ["COMPLETED lab main"] * len(shards)
    assert len(list(tmp_path.glob("cluster/logs/slurm/**/*.log"))) == len(shards)
