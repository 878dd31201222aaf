import os
from importlib.resources import files

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft, ndimage
from workbench import command, save, scan

from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.listing.datasets import list_entries
from fuzzyseg.data.patients import fold_of, half_of
from fuzzyseg.data.phantoms.cohorts import phantom
from fuzzyseg.errors import InputError
from fuzzyseg.stages.learned import fingerprint
from fuzzyseg.stages.learned.views import content_box, resample
from fuzzyseg.stages.locate import choose_by_map, locate, open_locator

MODELS = files("fuzzyseg") / "models"
CYST, BRAIN = str(MODELS / "cyst.onnx"), str(MODELS / "brain.onnx")


def drawn(kind, number):
    picture = phantom(kind, number)
    image = cv2.normalize(picture.image, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    image.flags.writeable = False
    return image, picture.mask


def overlap(image, model, truth):
    located = locate(image, model=model)
    mask = choose_by_map(located.lesion_map, located.found, image)
    return 2 * np.sum(mask & truth) / (mask.sum() + truth.sum())


def as_jpeg(image):
    return cv2.imdecode(cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 60))[1], cv2.IMREAD_GRAYSCALE)


def discs(*circles, side=100):
    lesion_map = np.zeros((side, side), np.float32)
    for column, row, radius, height in circles:
        cv2.circle(lesion_map, (column, row), radius, height, cv2.FILLED)
    return lesion_map


@pytest.mark.parametrize(("kind", "model"), [("wrist", CYST), ("brain", BRAIN)])
def test_finds_the_lesion_however_it_is_framed(kind, model):
    image, truth = drawn(kind, 0)
    assert overlap(image, model, truth) > 0.9
    margins = ((30, 200), (260, 10))
    assert overlap(np.pad(image, margins), model, np.pad(truth, margins)) > 0.9
    squeezed = cv2.resize(truth.view(np.uint8), (300, 180), interpolation=cv2.INTER_NEAREST_EXACT).view(bool)
    assert (
        overlap(as_jpeg(cv2.resize(image, (300, 180), interpolation=cv2.INTER_AREA)), model, squeezed) > 0.88
    )


def test_a_slice_without_a_tumour_has_no_finding_unless_the_threshold_is_lowered():
    image, truth = drawn("brain", 1)
    assert not truth.any()
    located = locate(image, model=BRAIN)
    assert (located.found, located.seen) == (False, False)
    assert locate(image, model=BRAIN, threshold=located.confidence).found


@given(st.sampled_from([1, 2, 7, 300, 1500]), st.sampled_from([1, 3, 64, 900]), st.booleans())
def test_any_shape_gives_a_defined_result(rows, columns, sparse):
    image = np.random.default_rng(0).integers(256, size=(rows, columns), dtype=np.uint8)
    if sparse:
        image[1:] = 0
    located = locate(image, model=CYST)
    assert located.lesion_map.dtype == np.float32
    assert 0 <= located.lesion_map.min() <= located.confidence <= 1
    assert choose_by_map(located.lesion_map, True, image).shape == image.shape


def test_a_flat_image_holds_nothing():
    image = np.full((40, 50), 9, np.uint8)
    located = locate(image, model=CYST, threshold=0)
    assert (located.confidence, located.found) == (0, False)
    assert not choose_by_map(located.lesion_map, located.found, image, (3, 3)).any()


@pytest.mark.parametrize("model", [CYST, BRAIN])
def test_shipped_models_are_small_and_carry_their_facts(model):
    assert sum(path.stat().st_size for path in MODELS.iterdir()) <= 40_000_000
    assert {"anatomy", "credit", "training", "validation"} <= set(open_locator(model).facts)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (None, "cannot read the model"),
        (lambda _: b"", "not a readable ONNX model"),
        (lambda model: model[: len(model) // 2], "not a readable ONNX model"),
        (lambda model: model.replace(b"fuzzyseg-locator-2", b"fuzzyseg-locator-9"), "'fuzzyseg-locator-9'"),
        (lambda model: model.replace(b"fingerprints", b"fingerprinxs"), "damaged"),
    ],
)
def test_a_bad_model_is_named_with_its_fault(tmp_path, damage, cause):
    path = tmp_path / "mine.onnx"
    if damage:
        path.write_bytes(damage((MODELS / "cyst.onnx").read_bytes()))
    with pytest.raises(InputError, match=f"mine.onnx.*{cause}"):
        locate(np.zeros((4, 4), np.uint8), model=str(path))


def test_the_best_region_is_kept_with_its_holes_filled_and_its_rivals():
    lesion_map = discs((30, 30, 15, 0.9), (30, 30, 5, 0.0), (70, 70, 13, 0.9), (80, 15, 4, 1.0))
    image = np.zeros((100, 100), np.uint8)
    regions, _ = ndimage.label(ndimage.binary_fill_holes(lesion_map > 0.5))
    best, rival = regions == regions[30, 30], regions == regions[70, 70]
    assert np.array_equal(choose_by_map(lesion_map, True, image), best | rival)
    assert np.array_equal(choose_by_map(lesion_map, True, image, rival=1), best)
    assert not choose_by_map(lesion_map, False, image).any()


def test_the_map_is_laid_on_the_image_grid():
    mask = choose_by_map(discs((30, 60, 10, 0.8)), True, np.zeros((200, 400), np.uint8))
    assert ndimage.center_of_mass(mask) == pytest.approx((60.5 * 2 - 0.5, 30.5 * 4 - 0.5), abs=0.1)


@pytest.mark.parametrize("seed", [(80, 20), (80, 31), (99, 0)])
def test_a_seed_takes_the_nearest_region_however_faint(seed):
    faint = discs((80, 20, 8, 0.15))
    mask = choose_by_map(discs((30, 60, 20, 0.9)) + faint + 0.04, False, np.zeros((100, 100), np.uint8), seed)
    assert np.array_equal(mask, faint > 0)


def test_a_long_strip_is_not_blown_up_into_a_huge_square():
    assert (resample(np.full((1, 400_000), 7, np.uint8), 160) == 7).all()


def test_resampling_averages_fine_stripes_away():
    stripes = np.tile(np.array([0, 255], np.uint8), (90, 640))
    assert np.ptp(resample(stripes, 160)) <= 1


def test_the_content_box_leaves_out_black_margins():
    image = np.zeros((640, 1280), np.uint8)
    image[200:500, 400:1000] = 100
    assert content_box(image) == (360, 180, 1040, 520)


def test_a_fingerprint_is_the_signs_of_the_low_cosine_coefficients():
    image = np.random.default_rng(1).integers(256, size=(64, 64), dtype=np.uint8)
    bits = np.unpackbits(
        fingerprint.decode(fingerprint.encode(fingerprint.fingerprint(image))).view(np.uint8)
    )
    assert np.array_equal(bits, fft.dctn(image.astype(float))[:32, :32].ravel() > 0)


@pytest.mark.parametrize("kind", ["wrist", "brain"])
def test_fingerprints_match_copies_and_nothing_else(kind):
    image, _ = drawn(kind, 0)
    known = fingerprint.fingerprint(image)
    for copy in (as_jpeg(image), cv2.resize(image, (224, 224)), image // 2 + 9, np.rot90(image), image[::-1]):
        assert fingerprint.is_known(copy, None, known)
    for number in (1, 2, 3):
        assert not fingerprint.is_known(drawn(kind, number)[0], None, known)


@pytest.mark.parametrize(
    ("dataset", "model", "seen"),
    [
        ("busi", CYST, True),
        ("breast", CYST, True),
        ("mmotu", CYST, False),
        ("cheng", BRAIN, True),
        ("brain-normal", BRAIN, True),
    ],
)
def test_real_images_that_were_fitted_on_are_recognised(real_data, dataset, model, seen):
    for entry in list_entries(samples=real_data / "datasets" / dataset / "samples.csv")[::40]:
        if half_of(entry.lot) == "second" and (dataset == "brain-normal" or fold_of(entry.lot, 5) == 4):
            continue  # These are kept back for scoring.
        for case in read_cases(entry):
            assert locate(as_jpeg(case.image), model=model).seen == seen


def test_the_networks_library_starts_no_telemetry(tmp_path):
    """With telemetry, it first stores an identifier and a queue of events in the user's cache."""
    save(tmp_path / "scan.png", scan(0)[0])
    # It would hold back of itself where it sees the variables of a CI service.
    bare = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    ran = command("segment", "scan.png", "--method", "edges-auto", cwd=tmp_path, env=bare)
    assert ran.returncode == 0, ran.stderr
    assert not list(tmp_path.rglob("*onnxruntime*"))
