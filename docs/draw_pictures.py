"""Draw phantoms.png and stages.png. The rule graph is made by

snakemake -s workflow/Snakefile --rulegraph | tred | dot -Tsvg -Grankdir=LR > docs/rules.svg
"""

from pathlib import Path

import cv2
import numpy as np

import fuzzyseg
from fuzzyseg.data.phantoms.cohorts import phantom
from fuzzyseg.data.png import encode_png
from fuzzyseg.stages.speckle import add_speckle


def panel(picture, title, height):
    picture = cv2.resize(
        picture, (picture.shape[1] * height // len(picture), height), interpolation=cv2.INTER_AREA
    )
    picture = picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)
    picture = cv2.copyMakeBorder(picture, 0, 26, 2, 2, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    cv2.putText(picture, title, (4, height + 18), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 0, 1, cv2.LINE_AA)
    return picture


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
panels = [panel(one.overlay(), f"{one.method.name} (synthetic)", 300) for one in found]
Path(__file__).with_name("phantoms.png").write_bytes(encode_png(np.hstack(panels)))

scan = phantom("wrist", 0)
found = fuzzyseg.segment(scan.image, "cyst-fcm", spacing=scan.truth["spacing_mm"])
fields = found.fields
clusters = fields["classes"][scan.image]
stages = {
    "1. load (synthetic)": scan.image,
    "2. stretch": fields["table"][scan.image],
    "3. quantize": cv2.applyColorMap(clusters * np.uint8(28), cv2.COLORMAP_VIRIDIS)[..., ::-1],
    "4. label": fuzzyseg.segment(scan.image, "cyst-fcm", refine=None).mask * np.uint8(255),
    "5. refine": found.mask * np.uint8(255),
    "6. measure": found.overlay(),
}
panels = [panel(picture, title, 220) for title, picture in stages.items()]
Path(__file__).with_name("stages.png").write_bytes(
    encode_png(np.vstack([np.hstack(panels[:3]), np.hstack(panels[3:])]))
)
