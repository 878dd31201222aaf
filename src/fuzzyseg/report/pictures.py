"""The job that turns a shard's images and references into what the pages show."""

import json
from typing import Any

import cv2

from fuzzyseg.data.png import encode_mask
from fuzzyseg.experiment.inputs import Inputs
from fuzzyseg.experiment.store import writing
from fuzzyseg.experiment.work import Work
from fuzzyseg.report.packs import data_address
from fuzzyseg.stages.fields import Image
from fuzzyseg.stages.raster import polygons, shrink

LONGEST_SIDE = 640


def jpeg_address(pixels: Image) -> str:
    return data_address("jpeg", cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes())


def picture_shard(work: Work, node: str, shard: str) -> None:
    inputs = Inputs(work, node, shard)
    with writing(work.store(node, shard)) as store:
        for case in range(len(inputs)):
            store.add({"json": _picture(inputs, case).encode()})


def _picture(inputs: Inputs, case: int) -> str:
    if fault := inputs.fault(case):
        return json.dumps(fault)
    image, reference = (inputs.loaded.get(case, name) for name in ("image", "reference"))
    item: dict[str, Any] = {"shape": image.shape}
    if reference is not None:
        edges = inputs.spec["edges"]
        item["reference"] = data_address("png", encode_mask(reference)) if edges else polygons(reference)
    item["checksum"] = inputs.loaded.index[case]["checksum"]
    # An address has nothing to escape, and is most of the text.
    return f'{{"picture":"{jpeg_address(shrink(image, LONGEST_SIDE))}",{json.dumps(item, separators=(",", ":"))[1:]}'
