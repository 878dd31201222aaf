"""Stages, readers and presets in one process, on one core."""

import os
import statistics
import time
from functools import partial
from itertools import product

import cv2
import h5py
import kornia_rs
import nibabel
import numpy as np
import pydicom
import SimpleITK as sitk
import surface_distance
import tifffile
from medpy.metric import binary
from PIL import Image
from scipy import ndimage
from skfuzzy import cmeans
from skimage import exposure, feature, filters, measure, morphology, segmentation

import fuzzyseg
from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.entry import Entry
from fuzzyseg.data.listing.datasets import list_entries
from fuzzyseg.data.phantoms.cohorts import phantom
from fuzzyseg.evaluation.edge_metrics import edge_scores
from fuzzyseg.evaluation.metrics import overlap, surface_measures
from fuzzyseg.experiment.config import methods
from fuzzyseg.experiment.plan.entries import in_half
from fuzzyseg.experiment.steps import apply
from fuzzyseg.stages.fcm import fcm
from fuzzyseg.stages.level_set import level_set
from fuzzyseg.stages.link import link
from fuzzyseg.stages.raster import count_greys, resize

SIDES = (128, 512, 2048)


def real_cases(data, name, side, count):
    entries = in_half(
        list_entries(samples=data / name / "samples.csv"), None if name == "mmotu" else "second"
    )
    cases = [next(read_cases(entry)) for entry in entries[:: max(len(entries) // count, 1)][:count]]
    return [(resize(case.image, (side, side)), resize(case.reference, (side, side))) for case in cases]


def milliseconds(*calls, seconds=0.3):
    """The median over the calls, after one pass to warm up."""
    times, warm = [], None
    while len(times) < len(calls) or sum(times) < seconds:
        for call in calls:
            started = time.perf_counter()
            call()
            times.append(time.perf_counter() - started)
        if warm is None and times[-1] < 1:
            times, warm = [], True
    return 1000 * statistics.median(times)


def versus(name, ours, peer_name=None, peer=None):
    own = milliseconds(*ours)
    other = milliseconds(*peer) if peer else None
    return (name, own, peer_name, other, f"{other / own:,.1f}×") if peer else (name, own, "none", "", "")


def peer_fcm(image, iterations=100, error=0):
    return cmeans(image.reshape(1, -1).astype(float), 10, 2, error=error, maxiter=iterations, seed=0)


def peer_choice(dark):
    labels = measure.label(morphology.opening(dark, morphology.disk(5, decomposition="sequence")))
    regions = [region for region in measure.regionprops(labels) if region.area > 0.003 * dark.size]
    centre = np.multiply(dark.shape, (0.25, 0.5))
    return (
        labels == min(regions, key=lambda region: np.hypot(*(region.centroid - centre))).label
        if regions
        else dark
    )


def peer_level_set(image, start):
    edges = sitk.BoundedReciprocal(
        sitk.GradientMagnitudeRecursiveGaussian(sitk.GetImageFromArray(image.astype("f4")), 1.5)
    )
    front = sitk.Cast(sitk.GetImageFromArray(np.where(start, -3.0, 3.0)), edges.GetPixelID())
    return (
        sitk.GetArrayFromImage(sitk.GeodesicActiveContourLevelSet(front, edges, 0.0, 1.0, 1.0, 1.0, 110)) < 0
    )


def peer_sizes(mask, image):
    names = ("area", "centroid", "feret_diameter_max", "axis_minor_length", "intensity_mean")
    return measure.regionprops_table(measure.label(mask), image, names)


def stages(data, _):
    yield "at 512×512", "ms", "peer", "ms", "gain"
    scans, slices = real_cases(data, "mmotu", 512, 8), real_cases(data, "cheng", 512, 8)
    images = [image for image, _ in scans]
    yield versus(
        "FCM, image to centres and labels, 10 clusters, 100 iterations",
        [lambda image=image: fcm(count_greys(image), tolerance=0, iterations=100) for image in images],
        "scikit-fuzzy",
        [partial(peer_fcm, images[0])],
    )
    radius = np.hypot(*(np.indices((512, 512)) - 256))
    lesions = [np.where(radius < 60, 200, image // 2).astype(np.uint8) for image, _ in slices]
    bright = (np.arange(256) > 160).astype(float)
    yield versus(
        "level set, 110 steps, radius 60, with its edge map",
        [partial(level_set, image, radius < 56, bright) for image in lesions],
        "SimpleITK",
        [partial(peer_level_set, image, radius < 56) for image in lesions],
    )

    def stage(preset, name, peer_name=None, peer=None, **changes):
        cases = slices if preset.startswith("brain") else scans
        results = [fuzzyseg.segment(image, preset, **changes) for image, _ in cases]
        step = next(step for step in results[0].method.steps if step.stage == name)
        fields = [
            result.fields | ({"image": result.fields["original"]} if name == "preprocess" else {})
            for result in results
        ]
        calls = [partial(apply, step, one) for one in fields]
        return versus(
            f"`{preset}` {name}: {step.use}",
            calls,
            peer_name,
            peer and [partial(peer, one) for one in fields],
        )

    def gradient(fields):
        return filters.sobel(filters.gaussian(fields["image"], 3)) > 0.05

    def canny(fields):
        return feature.canny(fields["image"])

    def opencv_canny(sigma, fields):
        return cv2.Canny(cv2.GaussianBlur(fields["image"], (0, 0), sigma), 10, 20, L2gradient=True)

    def enhance(fields):
        return exposure.equalize_hist(fields["image"] - ndimage.laplace(fields["image"].astype("f4")))

    yield stage("edges-gnf", "edges", "scikit-image's Canny", canny)
    yield stage("edges-gnf", "edges", "OpenCV's Canny", partial(opencv_canny, 1))
    yield stage("edges-canny", "edges", "scikit-image's Canny", canny)
    yield stage("edges-canny", "edges", "OpenCV's Canny, with the same blur", partial(opencv_canny, 5.6))
    yield stage("edges-sobel", "edges", "scikit-image", gradient)
    yield stage(
        "edges-zero-crossing",
        "edges",
        "SimpleITK",
        lambda fields: sitk.ZeroCrossingBasedEdgeDetection(
            sitk.GetImageFromArray(fields["image"].astype("f4")), 9.0
        ),
    )
    yield stage("edges-ratio", "edges")
    yield stage("edges-auto", "edges")
    yield stage(
        "cyst-fcm",
        "preprocess",
        "scikit-image's hull",
        lambda fields: morphology.convex_hull_image(fields["image"] > 3),
    )
    yield stage("brain-fcm", "preprocess", "scikit-image, no skull mask", enhance)
    yield stage(
        "cyst-fcm",
        "stretch",
        "scikit-image, no fuzzy rules",
        lambda fields: exposure.rescale_intensity(fields["image"], (30, 90)),
    )
    yield stage("cyst-fcm", "stretch", stretch="triangle")
    for use, name, peer in (
        ("otsu", "OpenCV", lambda fields: cv2.threshold(fields["image"], 0, 1, cv2.THRESH_OTSU)),
        ("multi-otsu", "scikit-image", lambda fields: filters.threshold_multiotsu(fields["image"], 4)),
        ("even-bands", None, None),
    ):
        yield stage(
            "cyst-fcm", "quantize", name and f"{name}, which also counts the greys", peer, quantize=use
        )
    yield stage("cyst-paper", "smooth")
    yield stage("cyst-art2", "quantize")
    yield stage("cyst-pcm", "quantize")
    yield stage("cyst-auto", "locate")
    yield stage("brain-auto", "locate")
    yield stage(
        "cyst-fcm",
        "label",
        "scikit-image",
        lambda fields: peer_choice(fields["classes"][fields["image"]] == 0),
    )
    yield stage("brain-fcm", "label")
    yield stage("cyst-auto", "label")
    yield stage("cyst-fcm", "label", label="whole-cluster")
    yield stage("cyst-fcm", "refine")
    yield stage(
        "cyst-fcm",
        "refine",
        "scikit-image, on the whole image",
        lambda fields: segmentation.chan_vese(
            fields["image"], max_num_iter=100, init_level_set=fields["mask"] - 0.5
        ),
        refine="chan-vese",
    )
    volume = [np.roll(mask, shift, axis=1) for _, mask in slices for shift in range(8)]
    yield versus(
        "link: overlap, 64 slices",
        [partial(link, volume, [None] * len(volume), [1.0] * len(volume))],
        "SciPy",
        [lambda: np.bincount(ndimage.label(volume)[0].ravel())],
    )
    yield stage(
        "cyst-fcm", "measure", "scikit-image", lambda fields: peer_sizes(fields["mask"], fields["image"])
    )
    name, *figures = stage("cyst-fcm", "measure", measure={"daughters": True, "pedicle": True})
    yield f"{name}, daughters and pedicle", *figures
    pairs = [(np.roll(mask, 9, axis=1), mask) for _, mask in scans]
    yield versus(
        "Dice and HD95",
        [lambda pair=pair: (overlap(*pair), surface_measures(*pair)) for pair in pairs],
        "MedPy",
        [lambda pair=pair: (binary.dc(*pair), binary.hd95(*pair)) for pair in pairs],
    )


def peer_surfaces(found, reference, spacing):
    distances = surface_distance.compute_surface_distances(reference, found, spacing)
    surface_distance.compute_average_surface_distance(distances)
    surface_distance.compute_surface_dice_at_tolerance(distances, 2)
    return surface_distance.compute_robust_hausdorff(distances, 95)


def itk_surfaces(found, reference, _):
    first, second = (sitk.GetImageFromArray(mask.view("u1")) for mask in (found, reference))
    return [
        sitk.GetArrayFromImage(sitk.SignedMaurerDistanceMap(to, squaredDistance=False))[
            sitk.GetArrayFromImage(sitk.BinaryContour(start)) > 0
        ]
        for start, to in ((first, second), (second, first))
    ]


def measures(data, _):
    """The volumes are synthetic: a lobed tumour, and a copy whose border is moved by a few voxels."""
    yield "scoring", "ms", "the fastest peer", "ms", "gain"
    rng, (z, y, x) = np.random.default_rng(0), np.ogrid[:155, :240, :240]
    distance = np.sqrt((z - 80) ** 2 + (y - 100) ** 2 + (x - 140) ** 2)
    lobes, error = (
        ndimage.zoom(rng.normal(size=(16, 24, 24)), (155 / 16, 10, 10), order=1) for _ in range(2)
    )
    stray = (z - 30) ** 2 + (y - 190) ** 2 + (x - 60) ** 2 < 36
    peers = {"surface-distance": peer_surfaces, "MedPy": binary.hd95, "SimpleITK": itk_surfaces}
    surface_measures(stray, stray)  # compiles
    for radius, extra, words in (
        (12, False, "7 ml"),
        (28, False, "90 ml"),
        (28, stray, "90 ml and a false lesion"),
    ):
        reference = distance + 0.15 * radius * lobes < radius
        pair = (distance + 0.15 * radius * lobes + 2.5 * error < radius) | extra, reference, (1, 1, 1)
        other, name = min((milliseconds(partial(peer, *pair)), name) for name, peer in peers.items())
        own = milliseconds(partial(surface_measures, *pair))
        yield f"surface measures, 240×240×155, {words}", own, name, other, f"{other / own:,.1f}×"
    scenes = [phantom("edges-correlated", number) for number in range(4)]
    scenes = [(resize(one.image, (512, 512)), one.mask) for one in scenes]
    found = [fuzzyseg.segment(image, "edges-auto").mask for image, _ in scenes]
    for words, preset in (("`edges-auto`'s edges", "edges-auto"), ("`edges-gnf`'s dense edges", "edges-gnf")):
        pairs = [
            (np.roll(fuzzyseg.segment(image, preset).mask, 1, 0), truth)
            for (image, _), truth in zip(scenes, found, strict=True)
        ]
        yield versus(
            f"matching {words}, 512×512",
            [partial(edge_scores, *pair) for pair in pairs],
            "`edges-auto` itself",
            [partial(fuzzyseg.segment, image, "edges-auto") for image, _ in scenes],
        )


def clicks(data, _):
    yield "a click in `fuzzyseg.segment`, ms", "cores", "the first", "each further one"
    for (preset, name), cores in product((("cyst-auto", "mmotu"), ("brain-auto", "cheng")), "21"):
        os.environ["OMP_NUM_THREADS"], times = cores, []
        for image, mask in real_cases(data, name, 512, 12):
            points, exam = (
                np.random.default_rng(0).permutation(np.argwhere(mask))[:4, ::-1],
                fuzzyseg.read(image),
            )
            ends = [time.perf_counter()]
            for count in range(1, 5):
                fuzzyseg.segment(exam, preset, seed=points[:count])
                ends.append(time.perf_counter())
            times.append(1000 * np.diff(ends))
        yield f"`{preset}`", cores, *(float(np.median(part)) for part in np.hsplit(np.array(times), [1]))


def readers(data, scratch):
    """Ours also maps the greys to 256 levels; the peers only decode. DICOM, NRRD, MetaImage and .mat have 16 bits."""
    yield (
        "ms to read, and the share of that which the fastest bare decoder needs",
        *(f"{side}²" for side in SIDES),
    )

    def dicom(path, image):
        sitk.WriteImage(sitk.GetImageFromArray(image * np.uint16(13)), path)

    def matlab(path, image):
        with h5py.File(path, "w") as file:
            file.create_dataset("cjdata/image", data=image.T * np.int16(13), compression="gzip")

    def read_matlab(path):
        with h5py.File(path) as file:
            return file["cjdata/image"][()]

    def nifti(path, image):
        nibabel.save(nibabel.Nifti1Image(image[..., None], np.eye(4)), path)

    pictures = [
        lambda path: cv2.imread(path, cv2.IMREAD_UNCHANGED),
        lambda path: np.asarray(Image.open(path)),
    ]
    formats = {
        "png": (cv2.imwrite, [*pictures, lambda path: kornia_rs.io.read_image_png_u8(path, "mono")]),
        **dict.fromkeys(("jpg", "bmp"), (cv2.imwrite, pictures)),
        "tif": (cv2.imwrite, [*pictures, tifffile.imread]),
        "dcm": (dicom, [sitk.ReadImage, lambda path: pydicom.dcmread(path).pixel_array]),
        "nii.gz": (nifti, [sitk.ReadImage, lambda path: np.asarray(nibabel.load(path).dataobj)]),
        **dict.fromkeys(("nrrd", "mha"), (dicom, [sitk.ReadImage])),
        "mat": (matlab, [read_matlab]),
    }
    for suffix, (write, decoders) in formats.items():
        cells = []
        for side in SIDES:
            write(path := str(scratch / f"{side}.{suffix}"), real_cases(data, "mmotu", side, 1)[0][0])
            ours = milliseconds(lambda path=path: list(read_cases(Entry("a", (path,)))), seconds=0.1)
            fastest = min(milliseconds(partial(decode, path), seconds=0.1) for decode in decoders)
            cells.append(f"{ours:.2g} ({fastest / ours:.0%})")
        yield suffix, *cells


def presets(data, _):
    yield "`fuzzyseg.segment`, ms", *(f"{side}²" for side in SIDES)
    # More pictures than the networks remember answers for.
    cases = {(name, side): real_cases(data, name, side, 12) for name in ("mmotu", "cheng") for side in SIDES}
    for preset in methods.presets():
        name = "cheng" if preset.startswith("brain") else "mmotu"
        calls = (
            [partial(fuzzyseg.segment, image, preset) for image, _ in cases[name, side]] for side in SIDES
        )
        yield f"`{preset}`", *(milliseconds(*sized) for sized in calls)
