"""Tell what kind of picture a scan is: from its tags and its name where they say, and else from its pixels."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from fuzzyseg.stages.fields import Floats, Image
from fuzzyseg.stages.learned.fingerprint import is_telling
from fuzzyseg.stages.learned.onnx_model import open_session
from fuzzyseg.stages.learned.views import content_box, crop, resample

FORMAT = "fuzzyseg-kinds-1"
#: In the order of the model's outputs.
KINDS = {
    "ultrasound": "an ultrasound scan",
    "t1": "a T1-weighted MRI of the head",
    "t2": "a T2-weighted MRI",
    "flair": "a FLAIR MRI",
    "ct": "a CT",
    "photograph": "a photograph, or another picture that is no scan",
}
#: A scan is turned away for its pixels only where the right kind has less than this chance.
DOUBT = 0.05
_MOST_LOOKS = 7


class Kind(dict[str, float]):
    """The chance of each kind, and what it rests on."""

    source: str = "its pixels look like"

    @property
    def likeliest(self) -> str:
        return max(self, key=self.__getitem__)


def kind_of_scan(model: str, pictures: Sequence[Image], modality: str = "", weighting: str = "") -> Kind:
    """``pictures`` are one scan's. ``weighting`` is the MR sequence that its header or its name states."""
    stated = {"US": "ultrasound", "CT": "ct", "MR": "", "OT": "", "": ""}.get(
        modality, f"the modality {modality}"
    )
    if stated := stated or ("t1" if weighting == "t1ce" else weighting):
        kind = Kind({stated: 1.0})
        kind.source = "its header or its name says that it is"
        return kind
    if len(pictures) > 1:
        pictures = [picture for picture in pictures if is_telling(picture)] or pictures
        # The middle of a head tells the most.
        pictures = [
            pictures[int(at * len(pictures))]
            for at in np.linspace(0.35, 0.75, min(_MOST_LOOKS, len(pictures)))
        ]
    logits = np.mean([_logits(model, picture) for picture in pictures], axis=0)
    chances = dict(zip(KINDS, np.exp(logits - logits.max()).tolist(), strict=True))
    if modality == "MR":
        chances = {name: chances[name] + 1e-12 for name in ("t1", "t2", "flair")}
    return Kind({name: chance / sum(chances.values()) for name, chance in chances.items()})


def _logits(model: str, picture: Image) -> Floats:
    session = open_session(model, FORMAT)
    view = resample(crop(picture, content_box(picture)), side := session.get_inputs()[0].shape[-1])
    return _run(session, view.tobytes(), side)


# The choice of a preset, and then the preset, ask about the same picture.
@lru_cache(maxsize=_MOST_LOOKS)
def _run(session: Any, view: bytes, side: int) -> Floats:
    greys = np.frombuffer(view, np.uint8).reshape(1, 1, side, side)
    return session.run(None, {"view": greys.astype(np.float32)})[0].ravel()


def objection(expected: str, kind: Kind) -> str:
    """Why a scan is not of the expected kind; empty if it may be."""
    if kind.get(expected, 0) >= DOUBT and kind.get("photograph", 0) < 0.5:
        return ""
    found = KINDS.get(kind.likeliest, f"of {kind.likeliest}")
    return f"{kind.source} {found}, and the model is made for {KINDS[expected]}; locate.any_picture overrides this"
