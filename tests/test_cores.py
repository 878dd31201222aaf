"""A lone scan gets the cores that many scans would share."""

import re
import subprocess
import sys

import pytest
from workbench import command, save, scan, study

import fuzzyseg
from fuzzyseg.stages.learned.onnx_model import open_session


@pytest.mark.parametrize(("count", "threads"), [(1, 2), (2, 1)])
def test_segment_divides_the_cores_among_its_files(tmp_path, count, threads):
    (tmp_path / "mine.py").write_text(
        "import os\ndef same(mask):\n    print('threads', os.environ['OMP_NUM_THREADS'])\n    return mask"
    )
    for number in range(count):
        save(tmp_path / "scans" / f"{number}.png", scan(number)[0])
    options = ("--method", "cyst-fcm", "--set", "refine=mine.py:same", "--cores", 2)
    ran = command("segment", "scans", *options, cwd=tmp_path)
    assert re.findall(r"threads (\d)", ran.stdout) == [str(threads)] * count, ran.stderr


@pytest.mark.parametrize(("shard_size", "threads"), [(100, ["2"]), (2, [])])
def test_a_run_of_few_shards_gives_the_locator_more_threads(tmp_path, shard_size, threads):
    config = study(tmp_path, 12, ["cyst-auto"], shard_size=shard_size)
    planned = command("run", config, "--cores", 2, "--dry-run", cwd=tmp_path)
    assert "rule locate" in planned.stdout
    assert re.findall(r"threads: (\d)", planned.stdout) == threads


def test_a_process_that_is_copied_after_a_call_works_and_ends():
    program = """import os, numpy, fuzzyseg
from fuzzyseg.experiment.registry import shipped_models
from fuzzyseg.stages.learned.locator import open_locator
rows, columns = numpy.ogrid[:99, :99]
def found(): return fuzzyseg.segment(numpy.hypot(rows - 40, columns - 50).clip(19, 21), "cyst-auto", seed=(50, 40)).mask
first, rows, parents = found(), rows - 9, open_locator(model := shipped_models()["cyst"])
if os.fork(): print(os.wait()[1])
else: print(found().any() and (found() != first).any() and open_locator(model) is not parents)"""
    ran = subprocess.check_output(["env", "OMP_NUM_THREADS=2", sys.executable, "-c", program], timeout=120)
    assert ran.split() == [b"True", b"0"]


def test_the_number_of_threads_changes_no_result(monkeypatch):
    maps = []
    for threads in (1, 3):
        monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
        found = fuzzyseg.segment(scan(0)[0], "cyst-auto", seed=(40, 30))
        model = next(step for step in found.method.steps if step.stage == "locate").files["model"]
        assert open_session(model).get_session_options().intra_op_num_threads == threads
        maps.append(found.fields["lesion_map"])
    assert maps[0].any() and (maps[0] == maps[1]).all()
