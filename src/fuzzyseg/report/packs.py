"""Packs are files beside the pages, each with the pictures or masks of a few cases."""

import base64
import json
import math
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from fuzzyseg.storage.layout import DIGEST
from fuzzyseg.storage.shard_file import Reader

#: A page loads a whole pack to show one case of it, so a pack has at most so many cases, and about so many pixels.
_MOST_CASES, _MOST_PIXELS = 50, 20_000_000
_KEY = re.compile(r"\b[0-9a-f]{16}\b")


def pack_size(loaded: Reader) -> int:
    """For all packs of the shard whose images these are."""
    pixels = sum(math.prod(loaded.get(case, "shape") or [0]) for case in range(len(loaded.index)))
    return min(max(_MOST_PIXELS * len(loaded.index) // max(pixels, 1), 1), _MOST_CASES)


def packs_of(store: Reader, keys: str, size: int) -> Iterator[tuple[str, bytes]]:
    """Each pack's path and content. They are named by the node's and the shard's keys, which give no method away."""
    for number, start in enumerate(range(0, len(store.index), size)):
        items = (_item(store, case) for case in range(len(store.index))[start : start + size])
        # A page opened from disk may run its neighbours, but not fetch them.
        yield f"report/packs/{keys}-{number}.js", b"document.currentScript.pack=[%b]" % b",".join(items)


def packs_shown(page: Path, packs: Iterable[str]) -> list[str]:
    keys = set(_KEY.findall(page.read_text(encoding="utf-8", errors="replace")))
    return [pack for pack in packs if keys.issuperset(_KEY.findall(pack))]


def review_page(experiment: str) -> str:
    return f"report/review-{experiment}.html"


def other_review_pages(folder: Path, experiments: Collection[str]) -> list[str]:
    """Those of the experiments that another config has left in the folder. Readers may be at work on them."""
    others = {path.parents[1].name for path in folder.glob(f"*/{DIGEST}")}.difference(experiments)
    return [page for page in map(review_page, others) if (folder / page).is_file()]


def data_address(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _item(store: Reader, case: int) -> bytes:
    """A picture, or a mask's polygons, or the address of an edge map, or why there is no mask."""
    record = store.index[case]
    if "json" in record:
        return store.get(case, "json")
    if "masks.png" in record:
        return b'"%b"' % data_address("png", store.get(case, "masks.png")).encode()
    return json.dumps({"message": record["row"]["message"]}).encode()
