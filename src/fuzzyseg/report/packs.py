"""The job that writes the packs: files beside the pages, each with the pictures or masks of a few cases."""

import base64
import json
import re
from collections.abc import Collection, Iterable, Iterator

from fuzzyseg.experiment.outputs import publishing
from fuzzyseg.experiment.store import Reader
from fuzzyseg.experiment.work import DIGEST, Work

#: A page loads a whole pack to show one case of it.
PACK_SIZE = 50
_KEY = re.compile(r"\b[0-9a-f]{16}\b")


def publish_packs(work: Work, key: str) -> None:
    with publishing(work.results, "packs") as outputs:
        for page in other_review_pages(work, work.spec(key)["experiments"]):
            keys = set(_KEY.findall((work.results / page).read_text(encoding="utf-8", errors="replace")))
            outputs.keep(name for name in outputs.before if keys.issuperset(_KEY.findall(name)))
        for node, shard in work.spec(key)["stores"]:
            store = Reader(work.store(node, shard))
            for number, cases in enumerate(_in_packs(len(store.index))):
                name = f"report/packs/{pack_prefix(node)}-{shard}-{number}.js"
                outputs.write(name, _script(_item(store, case) for case in cases))


def review_page(experiment: str) -> str:
    return f"report/review-{experiment}.html"


def other_review_pages(work: Work, experiments: Collection[str]) -> list[str]:
    """Those of the experiments that another config has left in the folder. Readers may be at work on them."""
    others = {path.parents[1].name for path in work.results.glob(f"*/{DIGEST}")}.difference(experiments)
    return [page for page in map(review_page, others) if (work.results / page).is_file()]


def pack_prefix(node: str) -> str:
    """Packs are named by hashes, which give no method away."""
    return node.partition("/")[2]


def data_address(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _in_packs(count: int) -> Iterator[range]:
    return (range(start, min(start + PACK_SIZE, count)) for start in range(0, count, PACK_SIZE))


def _script(items: Iterable[bytes]) -> bytes:
    """Wrap JSON values as a script: a page opened from disk may run its neighbours, but not fetch them."""
    return b"document.currentScript.pack=[%b]" % b",".join(items)


def _item(store: Reader, case: int) -> bytes:
    """A picture, or a mask's polygons, or the address of an edge map, or why there is no mask."""
    record = store.index[case]
    if "json" in record:
        return store.get(case, "json")
    if "masks.png" in record:
        return b'"%b"' % data_address("png", store.get(case, "masks.png")).encode()
    return json.dumps({"message": record["row"]["message"]}).encode()
