import pytest
from workbench import ROOT, study

from fuzzyseg.commands.methods import reference
from fuzzyseg.errors import InputError
from fuzzyseg.experiment.config.methods import presets
from fuzzyseg.experiment.config.sections import check_config, read_values
from fuzzyseg.experiment.registry import ALGORITHMS

RUNS = "datasets: {d: {folder: scans}}\nexperiments: {e: {datasets: [d], methods: [m]}}\n"


def read_config(path):
    return check_config(read_values(path), path, path.parent)


def read(folder, text):
    (folder / "my.yaml").write_text(text)
    return read_config(folder / "my.yaml")


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("{preset: cyst-fmc}", "methods.m.preset: unknown preset 'cyst-fmc'; did you mean 'cyst-fcm'"),
        ("{preset: cyst-fcm, quantise: {}}", "methods.m.quantise: unknown key; did you mean 'quantize'"),
        (
            "{preset: cyst-fcm, quantize: {cluster: 4}}",
            "quantize.cluster: unknown key; did you mean 'clusters'",
        ),
        (
            "{preset: cyst-fcm, quantize: {clusters: 1}}",
            "quantize.clusters: 1 is not valid; input should be greater",
        ),
        ("{preset: cyst-fcm, quantize: {clusters: atuo}}", "or 'auto'"),
        ("{preset: cyst-fcm, quantize: {m: yes}}", "quantize.m: True is not valid; a number is needed"),
        ("{preset: cyst-fcm, quantize: {m: .nan}}", "quantize.m: nan is not valid"),
        (
            "{preset: cyst-fcm, refine: {use: levelset}}",
            "refine.use: unknown algorithm 'levelset'; did you mean 'level-set'",
        ),
        (
            "{preset: cyst-fcm, label: {bound: abov}}",
            "label.bound: 'abov' is not valid; did you mean 'above'",
        ),
        ("{preset: cyst-fcm, sweep: {quantize.clustres: [4]}}", "did you mean 'clusters'"),
        ("{preset: cyst-fcm, sweep: {quantize.clusters: 4}}", "expected a list"),
        ("{preset: cyst-fcm, sweep: {quantize.clusters: [4, 4]}}", "listed twice"),
        ("{preset: cyst-fcm, label: located}", "reads 'lesion_map', which no earlier stage writes"),
        ("{preset: edges-gnf, edges: {model: gfn}}", "did you mean 'gnf'"),
        ("{preset: cyst-fcm, refine: 'gone.py:f'}", "cannot load 'gone.py:f'"),
        ("{stretch: triangle}", "no stage makes a mask"),
        ("{predictions: nowhere}", "is not a folder"),
        ("[cyst-fcm]", "expected 'key: value' pairs"),
    ],
)
def test_a_wrong_method_is_refused_by_name(tmp_path, method, message):
    with pytest.raises(InputError) as refusal:
        read(tmp_path, f"{RUNS}methods: {{m: {method}}}")
    assert message in str(refusal.value) and "my.yaml" in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "messages"),
    [
        ("", ["nothing to run"]),
        ("datasets: [", ["not valid YAML"]),
        ("dataset: {}", ["dataset: unknown key; did you mean 'datasets'"]),
        (RUNS + "datasets: {}", ["'datasets' is given twice", "line 3"]),
        ("datasets: {../up: {folder: a}}", ["a name has"]),
        ("experiments: {logs: {}}", ["the results use that name"]),
        (
            "datasets: {a: {sample: s.csv}, b: {}}\n"
            "experiments: {e: {datasets: [c], methods: [cyst-ar2]}, f: {datasets: a}}",
            [
                "did you mean 'samples'",
                "datasets.b: give exactly one",
                "unknown name 'c'",
                "'cyst-art2'",
                "f.methods: this key is needed",
            ],
        ),
        (
            "datasets: {d: {phantoms: edges}}\nexperiments: {e: {datasets: d, methods: cyst-fcm}}",
            ["shows edges"],
        ),
    ],
)
def test_all_faults_of_a_file_are_listed(tmp_path, text, messages):
    with pytest.raises(InputError) as refusal:
        read(tmp_path, text)
    assert all(message in str(refusal.value) for message in messages)


def test_yaml_as_people_type_it(tmp_path):
    config = read(
        tmp_path,
        "datasets: {2024: {folder: scans, where: {id: 010}}}\r\n"
        "methods: {no: {preset: cyst-fcm, quantize: {tolerance: 1e-4}, refine: off}}\r\n"
        "experiments: {e: {datasets: 2024, methods: ['no']}}",
    )
    steps = {step.stage: step for step in config.methods["no"][0].steps}
    assert steps["quantize"].settings["tolerance"] == 1e-4 and "refine" not in steps
    assert config.datasets["2024"].where == {"id": "010"}


def test_a_sweep_is_a_grid_of_named_methods(tmp_path):
    sweep = {"stretch": ["triangle", None], "quantize.clusters": [4, 10]}
    methods = read_config(study(tmp_path, 0, {"m": {"preset": "cyst-fcm", "sweep": sweep}})).methods["m"]
    assert [method.name for method in methods] == [
        f"m[stretch={stretch},quantize.clusters={clusters}]"
        for stretch in ("triangle", "none")
        for clusters in (4, 10)
    ]
    assert [step.use for step in methods[2].steps[:2]] == ["enhance", "fcm"]
    assert methods[2].steps[1].settings["clusters"] == 4


def test_a_method_named_after_a_preset_starts_from_it_in_a_sweep_too(tmp_path):
    config = read_config(study(tmp_path, 0, {"cyst-fcm": {"sweep": {"refine.knots": [8, 16]}}}))
    assert [method.preset for method in config.methods["cyst-fcm"]] == ["cyst-fcm"] * 2


def test_a_users_stage_cannot_read_the_reference(tmp_path):
    (tmp_path / "peeking.py").write_text("def cheat(mask, reference=None):\n    return reference\n")
    with pytest.raises(InputError, match="only scoring and training may see"):
        read(tmp_path, RUNS + "methods: {m: {preset: cyst-fcm, refine: 'peeking.py:cheat'}}")


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("deferred", "type Count = int\n"),
        ("quoted", "from __future__ import annotations\nCount = Array = int\n"),
    ],
)
def test_a_users_settings_are_checked_however_their_annotations_are_written(tmp_path, name, start):
    stage = "def keep(mask: Array, *, rounds: Count = 1, other: Array = 0) -> Array:\n    return mask\n"
    (tmp_path / f"{name}.py").write_text(start + stage)
    config = (
        RUNS
        + f"methods: {{m: {{preset: cyst-fcm, refine: {{use: '{name}.py:keep', other: 2, rounds: %s}}}}}}"
    )
    (method,) = read(tmp_path, config % "'3'").methods["m"]
    assert {"rounds": 3, "other": 2} in [step.settings for step in method.steps]
    with pytest.raises(InputError, match="rounds: 'many' is not valid"):
        read(tmp_path, config % "many")


@pytest.mark.parametrize("preset", presets())
def test_presets_pass_the_checks_that_users_settings_get(tmp_path, preset):
    spelt_out = {
        stage: settings for stage, settings in presets()[preset].items() if stage in (*ALGORITHMS, "doppler")
    }
    config = read_config(study(tmp_path, 0, {"spelt": spelt_out, preset: {}}))
    assert config.methods["spelt"][0].steps == config.methods[preset][0].steps


@pytest.mark.parametrize("path", sorted((ROOT / "config").glob("*.yaml")), ids=lambda path: path.name)
def test_the_example_configs_are_valid(path):
    config = read_config(path)
    assert config.experiments or config.models


def test_the_config_reference_is_current():
    assert (ROOT / "config" / "README.md").read_text().endswith(reference()), (
        "append the output of `fuzzyseg methods`"
    )
