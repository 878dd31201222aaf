"""Small files in each format, written with other code than the code that reads them."""

import cv2
import h5py
import numpy as np
from PIL import Image
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid

from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.entry import Entry

# A range of 170 makes every other grey level a tie when it is scaled to 255.
PICTURE = np.random.default_rng(0).integers(30, 201, (24, 40)).astype(np.uint8)
PICTURE[0, :2] = 30, 200
DISC = np.hypot(*np.ogrid[-10:14, -25:15]) < 8
SECRETS = ("Roe", "ID-4711", "19650304", "1.2.826.0.1.99")


def save(path, pixels=PICTURE, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def cases_of(path, *masks, plane="axial", labels=None, window=None, resample=False, **fields):
    entry = Entry("x", (str(path),), tuple(map(str, masks)), **fields)
    return list(read_cases(entry, plane=plane, labels=labels, window=window, resample=resample))


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def save_dicom(path, pixels=PICTURE, colour="MONOCHROME2", **attributes):
    dataset = item(SOPClassUID=MRImageStorage, Modality="MR", PatientName="Roe^Jo", PatientID="ID-4711")
    dataset.update({"StudyDate": "19650304", "SOPInstanceUID": generate_uid()})
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    dataset.set_pixel_data(pixels, colour, pixels.itemsize * 8)
    dataset.update(attributes)
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def save_series(folder, volume, series=1, axes=(1, 0, 0, 0, 1, 0), prefix="IM", slide=0, **attributes):
    """The names and instance numbers run against the positions."""
    normal = np.cross(axes[:3], axes[3:]) + np.multiply(axes[3:], slide)
    return [
        save_dicom(
            folder / f"{prefix}{len(volume) - index}",
            pixels,
            SeriesInstanceUID=f"1.2.826.0.1.99.{series}",
            InstanceNumber=len(volume) - index,
            ImageOrientationPatient=list(axes),
            ImagePositionPatient=[round(float(mm), 6) for mm in (-20, 7, 31) + 2.5 * index * normal],
            PixelSpacing=[0.5, 0.8],
            **attributes,
        )
        for index, pixels in enumerate(volume)
    ]


def save_mat(path, pixels=PICTURE, mask=DISC, patient="100360", label=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w", userblock_size=512) as file:
        file["cjdata/image"] = pixels.astype(np.int16).T
        file["cjdata/tumorMask"] = mask.astype(np.uint8).T
        file["cjdata/PID"] = np.array([[ord(letter)] for letter in patient], np.uint16)
        file["cjdata/label"] = [[float(label)]]
    return path


def save_clip(path, count=4):
    """A bright square that moves to the right. Gives the RGB frames."""
    frames = np.full((count, 48, 64, 3), 20, np.uint8)
    writer = cv2.VideoWriter(
        str(path), cv2.VideoWriter.fourcc(*("mp4v" if path.suffix == ".mp4" else "MJPG")), 10, (64, 48)
    )
    for number, frame in enumerate(frames):
        frame[16:32, 8 * number + 8 : 8 * number + 24] = 200
        writer.write(frame)
    writer.release()
    return frames


def assert_shows(cases, frames):
    np.testing.assert_array_equal([case.image > 127 for case in cases], frames[..., 0] > 127)


def references(*arguments, **options):
    return np.array([case.reference for case in cases_of(*arguments, **options)])
