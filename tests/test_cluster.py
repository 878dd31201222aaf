"""`make test-cluster` runs this against a Slurm of two nodes."""

import subprocess
import time

import pytest
from installed import build_wheel, install
from workbench import outcome

pytestmark = pytest.mark.cluster
QUICK_POLLING = ["--slurm-status-command", "squeue", "--slurm-init-seconds-before-status-checks", "2"]
QUICK_POLLING += ["--seconds-between-status-checks", "1"]
# A job that is killed as it writes leaves a hidden, partial file.
LOADED = "cluster/.fuzzyseg/stages/load/[!.]*.shard"


def queue(states, columns):
    listed = subprocess.check_output(
        ["squeue", "--noheader", "--states", states, "--format", columns], text=True
    )
    return [line.split() for line in listed.splitlines()]


def test_the_demo_on_two_nodes_outlives_a_killed_submission_and_equals_a_local_run(tmp_path):
    fuzzyseg = install(tmp_path / "env", build_wheel(tmp_path / "wheel"))
    site = ["--profile", "slurm", "--account", "lab", "--partition", "main", *QUICK_POLLING]
    with subprocess.Popen([fuzzyseg, "demo", "--out", "cluster", *site], cwd=tmp_path) as run:
        while run.poll() is None and not list(tmp_path.glob(LOADED)):
            time.sleep(0.1)
        killed = queue("running", "%i")[0][0]
        subprocess.run(["scancel", "--signal", "KILL", "--full", killed], check=True)
    assert run.returncode == 0
    subprocess.run(
        [fuzzyseg, "demo", "--out", "local", "--until", "tables", "masks"], cwd=tmp_path, check=True
    )
    assert outcome(tmp_path / "cluster") == outcome(tmp_path / "local")
    assert (tmp_path / "cluster" / "report.html").exists()

    submitted = {job: rest for job, *rest in queue("all", "%i %T %a %P %N")}
    assert submitted.pop(killed)[0] != "COMPLETED"
    shards = list(tmp_path.glob(LOADED))
    assert [rest[:3] for rest in submitted.values()] == [["COMPLETED", "lab", "main"]] * len(shards)
    assert {rest[3] for rest in submitted.values()} == {"node1", "node2"}
    assert len(list(tmp_path.glob("cluster/logs/slurm/**/*.log"))) == len(shards) + 1
