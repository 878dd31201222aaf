"""Draw docs/phantoms.png. The rule graph is made by

snakemake -s workflow/Snakefile --rulegraph | tred | dot -Tsvg -Grankdir=LR > docs/rules.svg
"""

from pathlib import Path

import cv2
import numpy as np

import fuzzyseg
from fuzzyseg.data.phantoms.cohorts import phantom
from fuzzyseg.data.png import encode_colour
from fuzzyseg.stages.speckle import add_speckle

HEIGHT = 300

wrist = next(
    case
    for n in range(90)
    if (case := phantom("wrist", n)).truth["daughters"] and case.truth["pedicle"] == "yes"
)
brain, scene = phantom("brain", 0), add_speckle(phantom("edges", 1).image, 0.1, 0)
anatomy = {"daughters": True, "pedicle": True}
found = [
    fuzzyseg.segment(wrist.image, "cyst-fcm", spacing=wrist.truth["spacing_mm"], measure=anatomy),
    fuzzyseg.segment(brain.image, "brain-fcm", spacing=brain.truth["spacing_mm"]),
    fuzzyseg.segment(scene, "edges-gnf"),
    fuzzyseg.segment(scene, "edges-auto"),
]
panels = []
for one in found:
    picture = one.overlay()
    picture = cv2.resize(
        picture, (picture.shape[1] * HEIGHT // len(picture), HEIGHT), interpolation=cv2.INTER_AREA
    )
    picture = cv2.copyMakeBorder(picture, 0, 26, 2, 2, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    cv2.putText(
        picture,
        f"{one.method.name} (synthetic)",
        (4, HEIGHT + 18),
        cv2.FONT_HERSHEY_SIMPLEX,
        0.5,
        0,
        1,
        cv2.LINE_AA,
    )
    panels.append(picture)
Path(__file__).with_name("phantoms.png").write_bytes(encode_colour(np.hstack(panels)))
