import doctest
import importlib

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from matplotlib.figure import Figure
from medpy.metric import binary
from workbench import ROOT, run_here, save, scan, study, table

import fuzzyseg
from fuzzyseg.cli import main
from fuzzyseg.data.phantoms.cohorts import phantom
from fuzzyseg.errors import InputError

MODULES = [f"fuzzyseg.api.{name}" for name in ("exam", "segmentation", "scoring", "results")]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_in_the_docstrings_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tests = doctest.DocTestFinder().find(importlib.import_module(name))
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    for test in sorted(tests, key=lambda test: test.lineno or 0):
        runner.run(test)
    assert runner.tries and not runner.failures


def test_the_api_reference_is_current():
    from fuzzyseg.commands.api_reference import reference

    assert (ROOT / "docs/api.md").read_text() == reference(), "write it again: fuzzyseg methods --api"


@pytest.fixture(scope="module")
def head():
    """Slices, rows and columns, and a tumour that no flip or swap of axes would leave in its place."""
    healthy = phantom("brain", 1).image[::2, ::2]
    z, y, x = np.ogrid[:10, : healthy.shape[0], : healthy.shape[1]]
    tumour = ((x - 66) / 11) ** 2 + ((y - 76) / 11) ** 2 + ((z - 3) / 2.6) ** 2 < 1
    return np.where(tumour, 215, healthy).astype(np.uint8), tumour


def test_every_form_of_a_volume_gives_the_commands_mask_in_its_own_axes(head, tmp_path):
    voxels, tumour = head
    plain = fuzzyseg.segment(voxels, "brain-fcm", spacing=(4, 1.2, 1.1))
    expected = fuzzyseg.score(plain, tumour)
    assert expected["dice"] > 0.8 and expected["hd95_unit"] == "mm"
    assert plain.measurements[0]["volume_ml"] == pytest.approx(plain.mask.sum() * 4 * 1.2 * 1.1 / 1000)

    def as_nibabel(values):  # Stored with the slices in the middle, and the rows reversed.
        affine = [[0, 0, -1.1, 0], [1.2, 0, 0, 0], [0, 4, 0, 0], [0, 0, 0, 1]]
        return nibabel.Nifti1Image(values.astype(np.uint8).transpose(1, 0, 2)[::-1], np.array(affine))

    def as_itk(values):
        image = sitk.GetImageFromArray(values.astype(np.uint8))
        image.SetSpacing((1.1, 1.2, 4))
        return image

    as_nibabel(voxels).to_filename(path := tmp_path / "head.nii.gz")
    main(["segment", str(path), "--method", "brain-fcm", "--out", str(tmp_path / "found")])
    written = np.asarray(nibabel.load(tmp_path / "found/masks/head.nii.gz").dataobj)
    assert np.array_equal(written, as_nibabel(plain.mask).dataobj)
    assert fuzzyseg.read(path).spacing == (1.2, 4, 1.1)
    for image, own, truth in (
        (path, written, as_nibabel(tumour)),
        (fuzzyseg.read(path), written, as_nibabel(tumour).get_fdata()),
        (as_nibabel(voxels), written, as_nibabel(tumour)),
        (as_itk(voxels), plain.mask, as_itk(tumour)),
    ):
        found = fuzzyseg.segment(image, "brain-fcm")
        assert np.array_equal(found, own) and fuzzyseg.score(found, truth) == pytest.approx(expected)
    assert fuzzyseg.score(tmp_path / "found/masks/head.nii.gz", as_nibabel(tumour)) == pytest.approx(expected)
    assert "<img" in found._repr_html_() and "1 lesion" in repr(found)


def test_the_spacing_of_a_score_follows_the_arrays_axes(head):
    tumour, spacing = head[1], (3, 1, 0.5)
    moved = np.roll(tumour, (1, 2, 5), (0, 1, 2))
    scores = fuzzyseg.score(moved * 255, tumour.astype(float), spacing=spacing)
    assert scores["dice"] == pytest.approx(binary.dc(moved, tumour))
    assert scores["assd"] == pytest.approx(binary.assd(moved, tumour, spacing))
    assert np.isnan(fuzzyseg.score(moved, tumour & False)["dice"])
    with pytest.raises(InputError, match="shape"):
        fuzzyseg.score(moved[1:], tumour)


def test_a_picture_gets_the_preset_that_suits_it():
    assert [fuzzyseg.segment(phantom(kind, 0).image).method.name for kind in ("wrist", "brain")] == [
        "cyst-auto",
        "brain-auto",
    ]


def test_a_dict_runs_with_a_plain_function_and_its_mistakes_are_raised(tmp_path, monkeypatch):
    monkeypatch.chdir(study(tmp_path, 2).parent)
    upper = np.arange(96)[:, None] < 36
    config = {
        "datasets": {"d": {"folder": "scans"}},
        "methods": {"cut": {"preset": "cyst-fcm", "refine": lambda mask: mask & upper}},
        "experiments": {"e": {"datasets": ["d"], "methods": ["cut"]}},
    }
    cases = fuzzyseg.run(config, flags=["--until", "tables"])["e"].cases
    found = fuzzyseg.segment("scans/c1.png", "cyst-fcm", refine=lambda mask: mask & upper)
    assert (
        cases["dice"][1] == pytest.approx(fuzzyseg.score(found, "scans/c1_mask.png")["dice"])
        and cases["dice"][1] < 0.9
    )
    with pytest.raises(InputError, match="the config: shard_sise: unknown key"):
        fuzzyseg.run(config | {"shard_sise": 3})


def test_results_load_with_their_names_as_text_and_draw_their_charts(tmp_path):
    for name in ("007", "NA", "=1"):
        save(tmp_path / f"scans/{name}.png", scan(len(name))[0])
        save(tmp_path / f"scans/{name}_mask.png", scan(len(name))[1])
    run_here(
        study(
            tmp_path,
            0,
            {"m": {"preset": "cyst-fcm", "sweep": {"quantize.clusters": [4, 6]}}, "cyst-art2": None},
        )
    )
    main(["clean", str(tmp_path / "results")])
    (results,) = fuzzyseg.load_results(tmp_path / "results").values()
    assert set(results.cases["case"]) == {"007", "NA", "=1"}
    assert results.summary["dice"].equals(table(tmp_path, "summary")["dice"])
    assert "<table" in results._repr_html_() and "diagnosis" in dir(results)
    drawn = {
        name
        for name in fuzzyseg.charts.__all__
        if isinstance(getattr(fuzzyseg.charts, name)(results), Figure)
    }
    assert drawn == {"ranking", "scores", "sweep", "times", "agreement"}
    with pytest.raises(AttributeError, match="did you mean 'summary'"):
        results.sumary  # noqa: B018
    with pytest.raises(InputError, match="no experiment"):
        fuzzyseg.load_results(tmp_path)


def test_the_tutorial_gives_what_it_shows(tmp_path, monkeypatch):
    text = (ROOT / "docs/tutorial.md").read_text()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tutorial.yaml").write_text(text.split("```yaml")[1].split("```")[0])
    fuzzyseg.run("tutorial.yaml", quiet=True)
    examples = doctest.DocTestParser().get_doctest(text.replace("```", "\n"), {}, "tutorial", None, 0)
    failed, tried = doctest.DocTestRunner().run(examples)
    assert tried and not failed
