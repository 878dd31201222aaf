"""What a Snakemake user does with a workflow."""

import re
import shutil
import zipfile

import jsonschema
import pytest
import yaml
from workbench import ROOT, jobs_in, run, run_here, save, scan, snakemake, study, table

from fuzzyseg.experiment.config.schema import schema_text
from fuzzyseg.experiment.registry import ALGORITHMS

CONFIG = "--configfile", "study.yaml"


def planned(printed):
    """The counts of jobs by rule that Snakemake announced."""
    stats = re.search(r"Job stats:.*?total", printed, re.DOTALL)[0]
    return {rule: int(count) for rule, count in re.findall(r"(?m)^(\w+) +(\d+)$", stats)}


def test_a_table_is_a_target_and_stays_fresh_without_snakemakes_memory(tmp_path):
    results = tmp_path / "results"
    study(tmp_path, 2, ["cyst-auto"])
    snakemake(tmp_path, "results/e/summary.csv", *CONFIG)
    assert table(tmp_path, "summary")["cases"].tolist() == [2]
    assert not (results / "report.html").exists() and not (results / "e/masks").exists()
    (results / "e/summary.csv").write_text(
        edited := (results / "e/summary.csv").read_text().replace("cyst", "my-c")
    )
    shutil.rmtree(tmp_path / ".snakemake")
    study(tmp_path, 2, ["cyst-auto"], {"correct_dice": 1})
    printed = snakemake(tmp_path, "results/e/correctness.md", *CONFIG)
    assert planned(printed) == {"tables": 1, "further_table": 1}
    assert table(tmp_path, "summary")["correct"].tolist() == [0]
    assert [path.read_text() for path in results.glob("e/summary.edited-*")] == [edited]
    jobs = planned(snakemake(tmp_path, "results/report.html", "--dry-run", *CONFIG))
    assert jobs == {"pictures": 1, "packs": 1, "report": 1}


def test_an_edit_outlives_a_forced_job_that_fails(tmp_path):
    run_here(config := study(tmp_path, 1))
    (tmp_path / "results/e/answers.md").write_text("my note")
    next(tmp_path.glob("results/.fuzzyseg/stages/score/*")).write_text("damaged")
    run(config, "-R", "tables", status=1)
    assert [path.read_text() for path in tmp_path.glob("results/e/answers.edited-*")] == ["my note"]


def test_forcing_stopping_early_and_asking_about_a_run(tmp_path):
    config = study(tmp_path, 2)
    with jobs_in(tmp_path / "results") as ran:
        run(config, "--until", "quantize")
    assert ran.keys() == {"load", "preprocess", "stretch", "quantize"}
    assert re.search(r"e/summary.csv\t-\ttables\t.*missing\tupdate pending", run(config, "--summary"))
    run(config)
    with jobs_in(tmp_path / "results") as ran:
        run(config, "-R", "quantize")
    assert ran.keys() == {
        "quantize",
        "label",
        "refine",
        "measure",
        "score",
        "tables",
        "masks",
        "packs",
        "report",
    }
    summary = run(config, "--summary")
    assert (
        re.search(r"e/summary.csv\t.*\ttables\tlogs/tables/e.log\tok\tno update", summary)
        and "pending" not in summary
    )
    run(config, "--report", tmp_path / "report.zip")
    names = {name.rpartition("/")[2] for name in zipfile.ZipFile(tmp_path / "report.zip").namelist()}
    assert names >= {"summary.csv", "answers.csv", "report.html"}


def test_config_values_on_the_command_line_take_effect_and_are_checked(tmp_path):
    config = study(tmp_path, 10)
    assert planned(snakemake(tmp_path, "--dry-run", *CONFIG, "--config", "shard_size=5"))["load"] == 2
    assert planned(run(config, "--dry-run", "--config", "shard_size=3"))["load"] == 4
    assert "shard_sise: unknown key; did you mean 'shard_size'" in run(
        config, "--config", "shard_sise=5", status=2
    )


OUTER = """
configfile: "study.yaml"

module fuzzyseg:
    snakefile: "{root}/workflow/Snakefile"
    config: config
    {prefix}

use rule * from fuzzyseg as fuzzyseg_*

rule best:
    default_target: True
    input: "{folder}results/e/summary.csv"
    output: "best.txt"
    run: open(output[0], "w").write(config["title"] + open(input[0]).readlines()[1])
"""


@pytest.mark.parametrize(("folder", "flags"), [("", []), ("part/", ["--executor", "fuzzyseg"])])
def test_another_workflow_imports_it_as_a_module(tmp_path, folder, flags):
    study(tmp_path, 2, ["cyst-auto"], title="Ours: ")
    outer = tmp_path / "Snakefile"
    outer.write_text(OUTER.format(root=ROOT, folder=folder, prefix='prefix: "part"' if folder else ""))
    snakemake(tmp_path, *flags, snakefile=outer)
    assert (tmp_path / "best.txt").read_text().startswith("Ours: d,cyst-auto,2,")
    assert "Nothing to be done" in snakemake(tmp_path, snakefile=outer)
    if flags:
        save(tmp_path / "scans/new.png", scan(7)[0])
        snakemake(tmp_path, *flags, snakefile=outer)
        assert (tmp_path / "best.txt").read_text().startswith("Ours: d,cyst-auto,3,")


def test_a_large_sweep_is_split_into_small_submissions_with_short_times(tmp_path):
    config = study(tmp_path, 2, {"m": {"preset": "cyst-fcm", "sweep": {"refine.knots": list(range(4, 44))}}})
    groups = re.findall(r"Group job (\S+) ", run(config, "--dry-run"))
    assert sorted(groups) == ["points"] * 3 + ["shared-1"]


def test_each_stage_has_its_rule_written_out():
    rules = "".join(path.read_text() for path in (ROOT / "workflow/rules").iterdir())
    for stage in ALGORITHMS:
        assert re.search(rf'rule {stage}:\n +""".+"""\n +input:', rules)


def test_the_schema_is_current_takes_every_example_and_lets_no_typo_through():
    assert (ROOT / "workflow/schemas/config.schema.yaml").read_text() == schema_text()
    validator = jsonschema.Draft202012Validator(yaml.safe_load(schema_text()))
    for path in (ROOT / "config").glob("*.yaml"):
        validator.validate(yaml.safe_load(path.read_text()))
    validator.validate({"methods": {"m": {"refine": {"use": "mine.py:f", "anything": 1}}}})
    for typo in (
        "{shard_sise: 1}",
        "{datasets: {d: {foldr: x}}}",
        "{methods: {m: {quantize: {cluster: 4}}}}",
        "{methods: {m: {refine: splin}}}",
    ):
        assert not validator.is_valid(yaml.safe_load(typo))


@pytest.mark.parametrize(("name", "lists"), [("fuzzyseg", ["run"]), ("train", ["run", "train"])])
def test_the_environments_pin_what_is_tested(name, lists):
    pinned = {line for file in lists for line in (ROOT / f"requirements/{file}.txt").read_text().splitlines()}
    wanted = set(yaml.safe_load((ROOT / f"workflow/envs/{name}.yaml").read_text())["dependencies"][-1]["pip"])
    assert wanted <= pinned and not [line for line in wanted if line.startswith("fuzzyseg")]


def test_training_has_all_that_other_jobs_import():
    jobs, training = (
        set(yaml.safe_load((ROOT / f"workflow/envs/{name}.yaml").read_text())["dependencies"][-1]["pip"])
        for name in ("fuzzyseg", "train")
    )
    assert jobs < training
