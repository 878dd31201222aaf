import cv2
import nibabel
import numpy as np
import pandas as pd
import pytest
from workbench import run, save, scan, study, table

import fuzzyseg
from fuzzyseg.cli import main
from fuzzyseg.data.phantoms.cohorts import phantom


@pytest.mark.parametrize(
    ("preset", "kind"),
    [
        ("cyst-fcm", "wrist"),
        ("cyst-art2", "wrist"),
        ("cyst-auto", "wrist"),
        ("brain-fcm", "brain"),
        ("brain-auto", "brain"),
    ],
)
def test_the_mask_holds_its_seed_wherever_that_is(preset, kind):
    rng = np.random.default_rng(0)
    for number in range(8):
        image, mask, _ = phantom(kind, number)
        for y, x in (rng.integers(0, image.shape), *rng.permutation(np.argwhere(mask))[:1]):
            assert fuzzyseg.segment(image, preset, seed=(x, y)).mask[y, x]


def test_a_seed_finds_a_lesion_that_the_method_cannot(tmp_path):
    image, mask = scan()
    save(tmp_path / "bright.png", 255 - image)
    y, x = np.argwhere(mask).mean(axis=0).astype(int)
    main(
        [
            "segment",
            str(tmp_path),
            "--method",
            "cyst-fcm",
            "--seed",
            f"{x},{y}",
            "--out",
            str(tmp_path / "found"),
        ]
    )
    found = cv2.imread(str(tmp_path / "found/masks/bright.png"), 0) > 0
    assert 2 * (found & mask).sum() / (found.sum() + mask.sum()) > 0.85


@pytest.fixture
def head(tmp_path):
    """Sixteen slices with two tumours; gives the smaller one, which drifts sideways and lies on slices 3 to 9."""
    healthy = phantom("brain", 1).image
    z, y, x = np.ogrid[:16, : healthy.shape[0], : healthy.shape[1]]
    wanted = ((x - 130 - 3 * z) / 18) ** 2 + ((y - 140) / 18) ** 2 + ((z - 5) / 3.6) ** 2 < 1
    other = ((x - 235) / 24) ** 2 + ((y - 240) / 24) ** 2 + ((z - 9) / 5) ** 2 < 1
    noise = np.random.default_rng(0).normal(0, 4, wanted.shape)
    (tmp_path / "scans").mkdir()
    for name, voxels in (("head", np.where(wanted | other, 210 + noise, healthy)), ("head_mask", wanted)):
        volume = nibabel.Nifti1Image(voxels.astype(np.uint8).T, np.diag([-0.6, -0.6, 3, 1]))
        volume.to_filename(tmp_path / f"scans/{name}.nii")
    return wanted


@pytest.mark.parametrize("preset", ["brain-fcm", "brain-auto"])
def test_a_seed_follows_one_lesion_through_a_volume(tmp_path, head, preset, capsys):
    arguments = [
        "segment",
        str(tmp_path / "scans"),
        "--method",
        preset,
        "--out",
        str(tmp_path / "found"),
        "--seed",
    ]
    assert main([*arguments, "145,140"]) == 1 and "needs its slice" in capsys.readouterr().err
    assert main([*arguments, "145,140,17"]) == 1 and "slices are 1 to 16" in capsys.readouterr().err
    assert main([*arguments, "145,140,6"]) == 0
    (lesion,) = pd.read_csv(tmp_path / "found/volumes.csv").itertuples()
    assert (lesion.first_slice, lesion.last_slice) == (3, 9)
    assert lesion.voxels == pytest.approx(head.sum(), rel=0.2)
    assert set(pd.read_csv(tmp_path / "found/measurements.csv")["assisted"]) == {"yes"}


def test_a_sheet_and_a_file_of_seeds_follow_it_too(tmp_path, head):
    (tmp_path / "s.csv").write_text(
        "image,mask,seed_x,seed_y,seed_z\nscans/head.nii,scans/head_mask.nii,145,140,6\n"
    )
    (tmp_path / "seeds.csv").write_text("case,seed_x,seed_y\nhead_6,145,140\n")
    datasets = {"sheet": {"samples": "s.csv"}, "file": {"folder": "scans", "seeds": "seeds.csv"}}
    run(study(tmp_path, 0, ["brain-fcm"], {"datasets": list(datasets)}, datasets=datasets))
    volumes = table(tmp_path, "volumes")
    assert volumes["dice_3d"].min() > 0.9 and volumes["lesions"].tolist() == [1, 1]
    assert table(tmp_path, "summary")["assisted"].tolist() == ["yes", "yes"]
