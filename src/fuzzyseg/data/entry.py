"""What a dataset lists before any image is read, and what reading gives."""

from dataclasses import dataclass, field

from fuzzyseg.stages.assisted.marks import Mark
from fuzzyseg.stages.fields import Box, Image, Mask, Point, Spacing, View
from fuzzyseg.stages.learned.fingerprint import Fingerprints


@dataclass(slots=True)
class Entry:
    """A row of a sample sheet: one file, or the files of one DICOM series. It gives one or more cases."""

    #: Unique in its dataset whatever the letter case, and safe as a file name.
    case: str
    #: Absolute paths.
    files: tuple[str, ...]
    masks: tuple[str, ...] = ()
    #: Empty where it is unknown: the entry then stands for a patient of its own.
    patient: str = ""
    lesion: bool | None = None
    spacing: Spacing | None = None
    frame: int | None = None
    seed: Point | None = None
    #: The frame or slice that the seed lies on, counted from 1.
    seed_z: int | None = None
    #: The cluster that a person picked, counted from 1 for the darkest.
    cluster: int | None = None
    #: The sheet's further columns, to filter and group by.
    columns: dict[str, str] = field(default_factory=dict)
    #: Which of the volumes in a multi-frame DICOM file, counted from 1.
    stack: int | None = None
    #: Which of the sequences in its file, counted from 1. A name is one that the file has not been seen to have.
    sequence: int | str | None = None
    #: See ``Case.weighting``; from the name of its file or its channel.
    weighting: str = ""
    #: Where each of the case's sequences is a file: all of them.
    sequence_files: tuple[str, ...] = ()
    #: Points and boxes besides the seed.
    marks: tuple[Mark, ...] = ()
    #: Whether the patient is a DICOM stand-in, and so the same person in every dataset.
    known_everywhere: bool = field(default=False, compare=False)
    #: Decides its half and fold: see ``patients.lot_of``. Listing fills it in.
    lot: int = field(default=0, compare=False)


@dataclass(frozen=True, slots=True)
class Case:
    """One picture, ready for the stages."""

    #: The entry's case; frames and slices add ``_`` and their number.
    name: str
    image: Image
    #: The union of the entry's masks. All False where ``lesion`` is no; None where there is no mask.
    reference: Mask | None = None
    spacing: Spacing | None = None
    region: Box | None = None
    #: The DICOM modality, such as US or MR, or empty.
    modality: str = ""
    #: Millimetres between slices. Only slices of a volume have it, not the frames of a cine loop.
    slice_mm: float | None = None
    seed: Point | None = None
    #: All that a person marked on it, the seed too; None where there is nothing but the seed.
    marks: list[Mark] | None = None
    #: Where margins were erased: the picture's fingerprint from before, which a model may hold.
    fingerprint: Fingerprints | None = None
    #: For a slice of a volume: see ``Grid.axes``.
    axes: str | None = None
    #: The MR sequence that its header or its name states: t1ce, t1, flair, t2, adc, dwi or nothing.
    weighting: str = ""
    aspect: float = 1.0
    views: list[View] | None = None
    flow: Mask | None = None
    colour_box: Mask | None = None
    #: What was assumed in reading it, for the user to read.
    note: str = ""
