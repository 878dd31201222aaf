"""The job that packs a shard's pictures for the pages, so that the report's own job only has to copy them."""

import base64
import json
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import cv2

from fuzzyseg.data.png import encode_mask
from fuzzyseg.experiment.inputs import Inputs
from fuzzyseg.experiment.store import writing
from fuzzyseg.experiment.work import Work
from fuzzyseg.report.renderings import shown_area
from fuzzyseg.stages.fields import Image
from fuzzyseg.stages.raster import polygons, shrink

LONGEST_SIDE = 640
#: A page loads a whole pack to show one case of it.
PACK_SIZE = 50


def pack(items: Iterable[bytes]) -> bytes:
    """Wrap JSON values as a script: a page opened from disk may run its neighbours, but not fetch them."""
    return b"document.currentScript.pack=[" + b",".join(items) + b"]"


def in_packs(count: int) -> Iterator[range]:
    return (range(start, min(start + PACK_SIZE, count)) for start in range(0, count, PACK_SIZE))


def data_address(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def jpeg_address(pixels: Image) -> str:
    return data_address("jpeg", cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes())


def picture_shard(work: Work, node: str, shard: str) -> None:
    """Each record is a ``pack``, with the names of its ``cases`` and a checksum of the ``pixels`` of each."""
    inputs = Inputs(work, node, shard)
    with writing(work.store(node, shard)) as store:
        for cases in in_packs(len(inputs)):
            items, pixels = zip(*(_picture(inputs, case) for case in cases), strict=True)
            names = [inputs.loaded.index[case]["case"] for case in cases]
            store.add({"cases": names, "pixels": list(pixels), "pack": pack(items)})


def _picture(inputs: Inputs, case: int) -> tuple[bytes, int]:
    if fault := inputs.fault(case):
        return json.dumps(fault).encode(), 0
    fields, reference = inputs.fields(case), inputs.loaded.get(case, "reference")
    image, shown = fields["original"], shown_area(fields)
    item: dict[str, Any] = {"shape": image.shape, "checksum": inputs.loaded.index[case]["checksum"]}
    if not shown.all():
        image, item["shown"] = image * shown, polygons(shown)
    item["picture"] = jpeg_address(shrink(image, LONGEST_SIDE))
    if reference is not None:
        edges = inputs.spec["edges"]
        item["reference"] = data_address("png", encode_mask(reference)) if edges else polygons(reference)
    return json.dumps(item, separators=(",", ":")).encode(), zlib.crc32(fields["original"])
