"""The scans that config/models.yaml keeps back from training, and volumes that are made from them."""

from functools import cache

import cv2
import numpy as np
import pandas as pd

from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.entry import Case, Entry
from fuzzyseg.data.listing.datasets import list_entries
from fuzzyseg.data.patients import fold_of, half_of
from fuzzyseg.experiment.choice import changed_preset
from fuzzyseg.experiment.exams import solid_rows
from fuzzyseg.experiment.fields import loaded_fields
from fuzzyseg.experiment.steps import run_steps
from fuzzyseg.stages.link import numbered, solids_in
from fuzzyseg.stages.raster import depth_inside
from fuzzyseg.training.example import Place
from fuzzyseg.training.locator.heads import head_of

#: By dataset, the fifths of the patients that no training of the scored models saw.
KEPT_BACK = {
    **dict.fromkeys(("busi", "muscle", "cheng", "cheng-more", "heads"), (5,)),
    **dict.fromkeys(("breast", "mmotu", "brain-normal"), (1, 2, 3, 4, 5)),
}
#: Cheng et al. give 0.49 mm for their 512 pixels.
CHENG_FIELD_MM = 250


def entries(data, name):
    listed = list_entries(samples=data / name / "samples.csv")
    if name == "heads-clinical":
        return [entry for entry in listed if entry.patient == "ms12"]
    return [entry for entry in listed if fold_of(entry.lot, 5) + 1 in KEPT_BACK[name]]


@cache
def pictures(data, *names):
    rows = [
        {
            "cyst_like": "no",
            **entry.columns,
            "dataset": name,
            "patient": entry.patient,
            "half": half_of(entry.lot),
            "fifth": fold_of(entry.lot, 5) + 1,
        }
        | {"case": case, "lesion": bool(case.reference.any())}
        for name in names
        for entry in entries(data, name)
        for case in read_cases(entry)
    ]
    return pd.DataFrame(rows)


def heads(data, name):
    for entry in entries(data, name):
        cases = list(read_cases(entry))
        place = Place(entry.case, 0, cases[0].axes, (cases[0].slice_mm, *cases[0].spacing))
        yield entry, head_of(np.array([case.image for case in cases]), place)


def run(preset, cases, **locate):
    """The fields of a picture, or of a volume's slices, after a preset with these settings of `locate`."""
    method = changed_preset(preset, {"locate": {"any_picture": True} | locate, "measure": None})
    slices = [loaded_fields(case, Entry("", ())) for case in cases]
    run_steps(method.steps, slices)
    return slices


def lesions_in(volume, voxel_mm, model):
    """The label volume of all candidates, and each one's confidence. The volume is in the standard order."""
    cases = [
        Case("", np.ascontiguousarray(image), spacing=tuple(voxel_mm[1:]), slice_mm=voxel_mm[0], axes="IPL")
        for image in volume
    ]
    slices = run("brain-auto", cases, model=model, threshold=0.25)
    labels = numbered(solids_in([fields["mask"] for fields in slices]), volume.shape)
    return labels, np.array([solid["confidence"] for solid in solid_rows(slices)])


def with_tumour(head, case, rng):
    """A head with a real tumour, which is turned about its axis into a solid: smaller in each further slice."""
    image, mask = case.image, case.reference
    tissue = np.median(image[len(image) // 4 : 5 * len(image) // 8, len(image) // 3 : 2 * len(image) // 3])
    pixel_mm, centre = CHENG_FIELD_MM / len(image), np.argwhere(mask).mean(axis=0)[::-1]
    radius = np.sqrt(mask.sum() / np.pi) * pixel_mm
    depth = np.array([depth_inside(part) for part in head.brain]) * head.voxel_mm[1]
    depth[int(110 / head.voxel_mm[0]) + head.brain.any(axis=(1, 2)).argmax() :] = 0
    room = np.argwhere(depth >= min(radius, 0.8 * depth.max()))
    z, y, x = room[rng.integers(len(room))]
    layers = [
        cv2.GaussianBlur(layer.astype(np.float32), (0, 0), 0.4 * head.voxel_mm[1] / pixel_mm)
        for layer in (image, mask)
    ]
    greys, truth = head.greys.astype(np.float32), np.zeros(head.greys.shape, bool)
    for number in range(len(greys)):
        if (left := 1 - ((number - z) * head.voxel_mm[0] / radius) ** 2) > 0.05:
            motion = cv2.getRotationMatrix2D(centre.tolist(), 0, np.sqrt(left) * pixel_mm / head.voxel_mm[1])
            motion[:, 2] += (x, y) - centre
            tumour, weight = (cv2.warpAffine(layer, motion, greys.shape[:0:-1]) for layer in layers)
            weight *= head.brain[number]
            greys[number] += np.minimum(2 * weight, 1) * (tumour * head.grey / tissue - greys[number])
            truth[number] = weight > 0.5
    return (greys * min(255 / greys.max(), 1)).astype(np.uint8), truth


def in_thick_slices(volume, count=3):
    return volume[: len(volume) // count * count].reshape(-1, count, *volume.shape[1:]).mean(axis=1)
