import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from fuzzyseg.stages.link import link

# Eight neighbours within a slice, and the one straight above and below.
NEIGHBOURS = ndimage.generate_binary_structure(3, 1)
NEIGHBOURS[1] = True


def link_volume(volume, spacing=None, slice_mm=1.0, **settings):
    """The slices' masks, and each lesion once."""
    linked = link(volume, [spacing] * len(volume), [slice_mm] * len(volume), **settings)
    solids = {solid["lesion"]: solid for cut in linked.solids for solid in cut}
    return linked.mask, [solids[number] for number in sorted(solids)]


@given(st.integers(0, 1000), st.integers(1, 4))
def test_linking_agrees_with_scipy(seed, min_slices):
    volume = np.random.default_rng(seed).random((6, 12, 14)) < 0.15
    volume[seed % 6] = False
    volume.flags.writeable = False
    masks, lesions = link_volume(volume, min_slices=min_slices)
    expected, _ = ndimage.label(volume, NEIGHBOURS)
    spans = [box[0].stop - box[0].start for box in ndimage.find_objects(expected)]
    kept = 1 + np.flatnonzero(np.array(spans) >= min_slices)
    assert np.array_equal(masks, np.isin(expected, kept))
    solids = [(expected == number).nonzero()[0] + 1 for number in kept]
    assert sorted(
        (lesion["voxels"], lesion["first_slice"], lesion["last_slice"]) for lesion in lesions
    ) == sorted((len(slices), slices[0], slices[-1]) for slices in solids)
    assert all(lesion["volume_ml"] is None for lesion in lesions)
    assert np.all(np.diff([lesion["voxels"] for lesion in lesions]) <= 0)


def test_the_volume_of_a_ball_with_unequal_voxels():
    z, y, x = np.ogrid[-30:31:2, -30:30:0.5, -30:30:0.8]
    _, lesions = link_volume(z**2 + y**2 + x**2 < 20**2, (0.5, 0.8), 2.0)
    (ball,) = json.loads(json.dumps(lesions))
    assert ball["volume_ml"] == pytest.approx(4 / 3 * np.pi * 2**3, rel=0.01)


def test_a_single_slice_keeps_its_finding():
    masks, lesions = link_volume([np.eye(4, dtype=bool)], (1, 1), 5)
    assert np.array_equal(masks[0], np.eye(4))
    assert lesions[0]["volume_ml"] == 0.02


def test_slices_may_be_views_across_a_volume():
    volume = np.zeros((8, 9, 4), bool)
    volume[1:3, 1:3, :2] = volume[6, 6, 1] = True
    masks, _ = link_volume(np.moveaxis(volume, 2, 0))
    assert [mask.sum() for mask in masks] == [4, 4, 0, 0]


def test_a_large_volume_is_never_copied():
    mask = np.zeros((512, 512), bool)
    mask[200:300, 200:300] = True
    tracemalloc.start()
    _, lesions = link_volume([mask] * 300)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert lesions[0]["voxels"] == 3_000_000
    assert peak < 10_000_000
