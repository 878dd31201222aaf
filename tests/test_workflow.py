"""The real thing: Snakemake, through both of its doors."""

import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import time

import pytest
from workbench import FUZZYSEG, command, outcome, run, run_here, snakemake, study, table

from fuzzyseg.experiment.registry import ALGORITHMS
from fuzzyseg.runner import workers
from fuzzyseg.runner.results_folder import release, take
from fuzzyseg.storage.layout import Results

#: The report has tests of its own.
NO_REPORT = ("--until", "tables", "masks")


def test_snakemake_runs_a_users_config_in_place_of_the_demo(tmp_path):
    config = study(tmp_path / "my study's $(folder)", 3)
    assert "cyst-fcm reaches mean Dice 0.9" in snakemake(tmp_path, "--configfile", config)
    results = tmp_path / "results"
    assert (results / "report.html").exists() and not list(results.glob("demo-*"))
    assert table(results, "cases")["correct"].tolist() == ["yes"] * 3
    # The other door, from another place, finds the work done.
    # A copy gets new times, in any order.
    shutil.copytree(results, tmp_path / "moved {here}", copy_function=shutil.copy)
    second = command("run", config, "--out", tmp_path / "moved {here}")
    assert second.returncode == 0 and "Nothing to be done" in second.stderr + second.stdout
    # The report reads every stage's file, so it must ask for one that is gone.
    (tmp_path / "moved {here}" / "report.html").unlink()
    next(tmp_path.glob("moved */.fuzzyseg/stages/stretch/*")).unlink()
    assert re.search(r"stretch +1", command("run", config, "--out", tmp_path / "moved {here}", "-n").stdout)


def test_our_jobs_share_a_process_and_a_users_stage_does_not(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        f"import sys\nprint(*sys.orig_argv, file=open({str(tmp_path / 'started')!r}, 'a'), flush=True)"
    )
    (tmp_path / "mine.py").write_text(
        "import os\ndef same(mask):\n    print('threads', os.environ['OMP_NUM_THREADS'])\n    return mask"
    )
    config = study(tmp_path, 2, {"m": {"preset": "cyst-fcm", "refine": "mine.py:same"}})
    ran = command("run", config, "--cores", 1, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert ran.returncode == 0, ran.stderr
    started = re.findall(
        r"(?<=-m fuzzyseg.)runner\.(?:workers|jobs)|spawn_main", (tmp_path / "started").read_text()
    )
    assert started[:2] == ["runner.workers", "spawn_main"] and "runner.jobs" not in started
    assert next(tmp_path.glob("results/logs/refine/*")).read_text() == "threads 1\n" * 2
    assert len(list(tmp_path.glob("results/report/packs/*"))) == 2


def test_a_worker_gives_each_job_its_own_log_and_outlives_no_failure(tmp_path):
    run_here(study(tmp_path, 1))
    (store,) = tmp_path.glob("results/.fuzzyseg/stages/stretch/*")
    store.unlink()
    jobs = {"good": store, "bad": tmp_path / "no/such/stretch/job.shard", "again": store}
    statuses = [
        workers.run("fuzzyseg.runner.jobs.run_stage", str(job), str(tmp_path / log))
        for log, job in jobs.items()
    ]
    workers.close()
    assert statuses == [0, 1, 0] and store.exists()
    assert ["stretch stopped" in (tmp_path / log).read_text() for log in jobs] == [False, True, False]


def test_every_stage_of_the_demo_shows_in_the_rule_graph(tmp_path):
    rules = set(re.findall(r'label = "(\w+)"', snakemake(tmp_path, "--rulegraph")))
    assert rules >= {"phantoms", "load", *ALGORITHMS, "score", "tables", "report", "packs"} - {"link"}


def test_bad_input_is_listed_before_any_job_without_a_traceback(tmp_path):
    config = study(tmp_path, 1, dataset={"samples": "s.csv"})
    (tmp_path / "s.csv").write_text("case,image\na,scans/c0.png\na,scans/c0.png\nb,gone.png\n")
    for refused in (run(config, status=2), snakemake(tmp_path, "--configfile", config, status=2)):
        assert "gone.png" in refused and "'a'" in refused and "Traceback" not in refused
    assert not (tmp_path / "results" / "logs").exists()


def test_an_unreadable_file_ends_the_run_with_its_name_and_a_status(tmp_path):
    config = study(tmp_path, 3)
    (tmp_path / "scans" / "c1.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    ended = command("run", config, *NO_REPORT, cwd=tmp_path)
    assert ended.returncode == 1 and "c1.png" in ended.stderr.splitlines()[-1]
    assert table(tmp_path, "summary")[["cases", "unreadable"]].iloc[0].tolist() == [2, 1]


def test_a_folder_in_use_is_refused(tmp_path):
    config = study(tmp_path, 1)
    take(results := Results(tmp_path / "results"))
    refused = command("run", config, cwd=tmp_path)
    release(results)
    assert refused.returncode == 2 and "another run is using this folder" in refused.stderr


def test_the_same_command_resumes_after_any_interruption(tmp_path):
    config, results = study(tmp_path, 4), tmp_path / "results"
    arguments = [*FUZZYSEG, "run", config, "--cores", "2", *NO_REPORT]
    stops = [
        ("preprocess", os.killpg, signal.SIGINT),
        ("quantize", os.kill, signal.SIGKILL),
        ("tables", os.killpg, signal.SIGKILL),
    ]
    for rule, kill, how in stops:
        run = subprocess.Popen(
            arguments,
            cwd=tmp_path,
            start_new_session=True,
            stderr=subprocess.DEVNULL,
            # Tests that a shell runs in the background would hand down its deafness to Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        while not list(results.glob(f"logs/{rule}/*")):
            assert run.poll() is None
            time.sleep(0.01)
        kill(run.pid, how)
        assert run.wait() != 0
    assert subprocess.run(arguments, cwd=tmp_path, check=False).returncode == 0
    run_here(config, tmp_path / "one-core")
    assert outcome(results) == outcome(tmp_path / "one-core")


def test_a_full_disk_is_an_error_and_not_a_table(tmp_path):
    config = study(tmp_path, 12)
    full = command(
        "run",
        config,
        *NO_REPORT,
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000,) * 2),
    )
    assert full.returncode != 0 and "load stopped: [Errno 27] File too large" in full.stderr
    assert "Traceback" not in full.stderr
    assert not (tmp_path / "results" / "e").exists() and not list(
        tmp_path.glob("results/.fuzzyseg/stages/*/*")
    )
    assert run_here(config)["load"] == 1


@pytest.mark.parametrize("cache", ["shared", "unwritable"])
def test_compiled_code_survives_jobs_that_start_at_once_on_different_processors(tmp_path, cache):
    (tmp_path / "unwritable").write_text("a file, so no folder can be made here")
    (tmp_path / "loop.py").write_text(
        "from fuzzyseg.stages.compiled import kernel\n"
        "@kernel\ndef twice(x):\n    return 2 * x\n"
        "print(twice(21), sum(twice.compiled.stats.cache_hits.values()))"
    )

    def at_once(*processors):
        shared = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / cache)}
        jobs = [
            subprocess.Popen(
                [sys.executable, "loop.py"], cwd=tmp_path, env=shared | cpu, stdout=subprocess.PIPE, text=True
            )
            for cpu in processors
        ]
        return sorted(job.communicate()[0].strip() for job in jobs)

    other = {"NUMBA_CPU_NAME": "generic"}
    if cache == "shared":
        assert at_once({}, other, {}, other) == ["42 0", "42 0", "42 1", "42 1"]
    else:
        assert at_once({}) == ["42 0"]
    assert not (tmp_path / "__pycache__").exists()
