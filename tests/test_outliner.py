import numpy as np
import pytest
from scipy import ndimage

import fuzzyseg
from fuzzyseg.data.grey import to_image
from fuzzyseg.data.phantoms.cohorts import phantom
from fuzzyseg.errors import InputError
from fuzzyseg.experiment.registry import shipped_models
from fuzzyseg.stages.assisted.marks import Mark
from fuzzyseg.stages.learned.onnx_model import open_session
from fuzzyseg.stages.learned.outline import outline_marked
from fuzzyseg.stages.learned.outliner import FORMAT, SIDE
from fuzzyseg.stages.learned.views import resample
from fuzzyseg.stages.locate import locate
from fuzzyseg.training import outliner
from fuzzyseg.training.example import Example
from fuzzyseg.training.locator.augment import Scan
from fuzzyseg.training.outliner.lessons import FirstClicks

ROWS, COLUMNS = np.ogrid[:200, :300]


def disc(x, y, radius):
    return np.hypot(COLUMNS - x, ROWS - y) < radius


@pytest.fixture(scope="module")
def wrist():
    image, mask, _ = phantom("wrist", 0)
    row, column = np.unravel_index(ndimage.distance_transform_edt(mask).argmax(), mask.shape)
    return to_image(image), mask, (int(column), int(row))


@pytest.mark.parametrize(
    ("click", "expected"), [((120, 100), disc(120, 100, 20)), ((150, 100), disc(150, 100, 60))]
)
def test_a_lone_click_chooses_the_outline_whose_middle_it_is(click, expected):
    # The two discs are about as likely: their border lies at the usual level.
    lesion_map = np.maximum(disc(120, 100, 20) * (click[0] < 150), 0.55 * disc(150, 100, 60)).astype(
        np.float32
    )
    assert np.array_equal(outline_marked(lesion_map, [Mark("inside", click)], 0.5), expected)


def test_a_click_that_is_the_middle_of_no_outline_leaves_the_level_alone():
    cone = np.clip(1 - np.hypot(COLUMNS - 150, ROWS - 100) / 100, 0, 1).astype(np.float32)
    cone[disc(150, 100, 35)] = 1
    lone, doubled = (
        outline_marked(cone.copy(), [Mark("inside", (180, 100))] * count, 0.5) for count in (1, 2)
    )
    assert np.array_equal(lone, doubled)


def test_it_helps_the_shipped_locator_with_a_click_and_nothing_else(wrist):
    image, _, click = wrist
    models = {name: str(path) for name, path in shipped_models().items()}

    def changes(model, **given):
        maps = (
            locate(image, model=models[model], outliner=own, **given)[0] for own in (None, models["outliner"])
        )
        return not np.array_equal(*maps)

    assert changes("cyst", seed=click)
    assert not changes("cyst") and not changes("brain", seed=click)
    assert not changes("cyst", seed=click, marks=[Mark("box", (5, 5, 200, 200))])


def test_another_kind_of_model_is_refused(wrist):
    with pytest.raises(InputError, match=FORMAT):
        fuzzyseg.segment(wrist[0], "cyst-auto", seed=wrist[2], locate={"outliner": "kinds"})


def test_each_lesson_has_its_click_in_its_only_lesion():
    mask = resample((disc(70, 80, 30) | disc(230, 110, 30)) * np.uint8(255), 2 * SIDE)
    views, clicks = FirstClicks([Scan(200 - mask // 2, mask)], np.random.default_rng(0), 30).next_batch()
    for (_, own), ((x, y),) in zip(views, (clicks * SIDE).astype(int), strict=True):
        assert own[y, x] > 127 and ndimage.label(own > 127, np.ones((3, 3)))[1] == 1


def test_the_written_model_computes_what_was_trained(wrist, tmp_path, monkeypatch):
    pytest.importorskip("onnx")
    torch = pytest.importorskip("torch")
    from fuzzyseg.training.outliner import recipe

    trained = []
    monkeypatch.setattr(recipe, "pretrained", lambda network: trained.append(network) or network)
    monkeypatch.setattr(recipe, "_BATCH", 1)
    outliner.train([Example(*wrist[:2], "a")], tmp_path / "m.onnx", steps=2)
    given = {
        "view": resample(wrist[0], SIDE)[None, None].astype(np.float32),
        "click": np.float32([[[0.3, 0.6]]]),
    }
    with torch.no_grad():
        expected = trained[0](*map(torch.from_numpy, given.values())).numpy()
    (written,) = open_session(tmp_path / "m.onnx", FORMAT).run(None, given)
    assert np.corrcoef(written.ravel(), expected.ravel())[0, 1] > 0.99
    with pytest.raises(InputError, match="none of the 1 cases"):
        outliner.train([Example(wrist[0], None, "a")], tmp_path / "m.onnx")
