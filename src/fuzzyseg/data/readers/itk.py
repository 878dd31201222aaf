"""Read and write NRRD and MetaImage volumes."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from fuzzyseg.data.geometry import LPS_TO_RAS
from fuzzyseg.data.readers.formats import detached_data, kind_of
from fuzzyseg.data.readers.voxels import Stored
from fuzzyseg.data.scan import Plane, Scan, check_size, pick_sequence, reading
from fuzzyseg.errors import InputError

_FORMATS = {"nrrd": ("NRRD", "NrrdImageIO"), "metaimage": ("MetaImage", "MetaImageIO")}


@contextmanager
def _opened(path: str) -> Iterator[tuple[sitk.ImageFileReader, Stored]]:
    (name, library), reader = _FORMATS[kind_of(path)], sitk.ImageFileReader()
    if missing := [data for data in detached_data(path) if not Path(data).is_file()]:
        raise InputError(f"{path}: its voxels are in {missing[0]}, which does not exist")
    # ITK's messages name its own source files, and often a wrong cause.
    with reading(path, name, private=True):
        reader.SetImageIO(library)
        reader.SetFileName(path)
        reader.ReadImageInformation()
        size, axes = reader.GetSize(), min(reader.GetDimension(), 3)
        shape, count = (*size, 1, 1)[:3], math.prod(size[3:]) * reader.GetNumberOfComponents()
        check_size(path, shape[1], shape[0], shape[2] * count)
        affine = np.eye(4)
        affine[:axes, :axes] = (np.reshape(reader.GetDirection(), (len(size), -1)) * reader.GetSpacing())[
            :axes, :axes
        ]
        affine[:axes, 3] = reader.GetOrigin()[:axes]
        affine[:3] *= LPS_TO_RAS[:, None]
        located = name != "NRRD" or reader.HasMetaDataKey("NRRD_space")
        yield reader, Stored(shape, affine, located, count)


def _volumes(reader: sitk.ImageFileReader, stored: Stored) -> NDArray:
    """All of the file's volumes, each with the slowest axis first."""
    voxels = sitk.GetArrayFromImage(reader.Execute())
    if reader.GetNumberOfComponents() > 1:
        voxels = np.moveaxis(voxels, -1, 0)
    return voxels.reshape(-1, *stored.shape[::-1])


def read(path: str, plane: Plane, sequence: int | str | None) -> Scan:
    with _opened(path) as (reader, stored):
        coloured = reader.GetPixelID() == sitk.sitkVectorUInt8 and stored.volumes in (3, 4)
        if reader.HasMetaDataKey("NRRD_kinds[pixel]"):
            coloured &= reader.GetMetaData("NRRD_kinds[pixel]") != "list"
        index, note = pick_sequence(path, 1 if coloured else stored.volumes, sequence)
        volumes = _volumes(reader, stored)
        return stored.upright(volumes.T if coloured else volumes[index].T, plane, note)


def read_labels(path: str) -> tuple[NDArray, Stored, dict[str, str]]:
    """Give the layers as stored, and the header's further fields."""
    with _opened(path) as (reader, stored):
        return (
            _volumes(reader, stored),
            stored,
            {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()},
        )


def read_geometry(path: str) -> Stored:
    with _opened(path) as (_, stored):
        return stored


def encode(voxels: NDArray, affine: NDArray, suffix: str) -> bytes:
    """``affine`` maps the voxels' axes to RAS millimetres."""
    image = sitk.GetImageFromArray(voxels.T, isVector=False)
    in_lps = affine[:3] * LPS_TO_RAS[:, None] + 0.0
    spacing = np.linalg.norm(in_lps[:, :3], axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((in_lps[:, :3] / spacing).ravel().tolist())
    image.SetOrigin(in_lps[:, 3].tolist())
    with tempfile.TemporaryDirectory() as folder:
        sitk.WriteImage(image, path := Path(folder, f"mask{suffix}"), useCompression=True)
        return path.read_bytes()
