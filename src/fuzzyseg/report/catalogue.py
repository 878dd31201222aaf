"""What the pages know of the cases: columns in the page, and pictures and masks in packs beside it."""

import json
from typing import Any

import numpy as np
import pandas as pd

from fuzzyseg.experiment.outputs import Outputs
from fuzzyseg.experiment.store import Reader
from fuzzyseg.experiment.work import Work
from fuzzyseg.report.pictures import PACK_SIZE, data_address, in_packs, pack
from fuzzyseg.report.study import CASE, Study, measure_of
from fuzzyseg.report.styles import REFERENCE


def write_packs(work: Work, study: Study, outputs: Outputs) -> pd.DataFrame:
    """Give each case's ``shard``, its ``place`` in that shard, and the checksum of its ``pixels``."""
    parts = []
    for dataset, data in study.spec["datasets"].items():
        for shard in data["shards"]:
            pictures = Reader(work.store(data["pictures"], shard))
            for number in range(len(pictures.index)):
                if (name := _pack_name(data["pictures"], shard, number)) not in outputs.written:
                    outputs.write(name, pictures.get(number, "pack"))
            for node in data["scores"].values():
                if _pack_name(node, shard, 0) not in outputs.written:
                    scores = Reader(work.store(node, shard))
                    for number, cases in enumerate(in_packs(len(scores.index))):
                        outputs.write(_pack_name(node, shard, number), pack(_mask(scores, c) for c in cases))
            names, pixels = ([x for record in pictures.index for x in record[k]] for k in ("cases", "pixels"))
            if names:
                columns = {"case": names, "pixels": pixels, "place": range(len(names))}
                parts.append(pd.DataFrame({"dataset": dataset, "shard": shard, **columns}))
    return pd.concat(parts).set_index(CASE).sort_index()


def _key(node: str) -> str:
    return node.partition("/")[2]


def _pack_name(node: str, shard: str, number: int) -> str:
    """Packs are named by hashes, which give no method away."""
    return f"report/packs/{_key(node)}-{shard}-{number}.js"


def _mask(scores: Reader, case: int) -> bytes:
    """Polygons, or the address of an edge map, or why there is no mask."""
    record = scores.index[case]
    if "outline" in record:
        return scores.get(case, "outline")
    if "masks.png" in record:
        return b'"%b"' % data_address("png", scores.get(case, "masks.png")).encode()
    return json.dumps({"message": record["row"]["message"]}).encode()


def _coded(column: Any) -> dict[str, list[Any]]:
    """A column that has few distinct values."""
    codes, values = pd.factorize(column)
    return {"values": values.tolist(), "codes": codes.tolist()}


def _thousandths(values: pd.Series) -> list[int]:
    """-1 stands for none."""
    return (values * 1000).round().fillna(-1).astype(int).tolist()


def _locator(study: Study, places: pd.DataFrame) -> dict[str, Any]:
    return {
        "packSize": PACK_SIZE,
        "sources": [
            {"dataset": name, "pictures": _key(data["pictures"]), "synthetic": data["synthetic"]}
            for name, data in study.spec["datasets"].items()
        ],
        "dataset": _coded(places.index.get_level_values("dataset")),
        "case": places.index.get_level_values("case").tolist(),
        "shard": _coded(places["shard"]),
        "place": places["place"].tolist(),
    }


def case_list(study: Study, places: pd.DataFrame) -> dict[str, Any]:
    """A row for each case and a column for each shown method."""
    by_method = study.cases.groupby("method")
    methods, merits = [], []
    for name, style in study.styles.items():
        rows = by_method.get_group(name).set_index(CASE).reindex(places.index)
        merits.append(rows["merit"])
        methods.append(
            {
                "name": name,
                "style": style._asdict(),
                "measure": measure_of(rows),
                "masks": [_key(data["scores"][name]) for data in study.spec["datasets"].values()],
                "score": _thousandths(rows["case_score"]),
                "merit": _thousandths(rows["merit"]),
                "correct": rows["correct"].fillna(-1).astype(int).tolist(),
                "note": _coded(_notes(rows)),
            }
        )
    return _locator(study, places) | {
        "methods": methods,
        "reference": REFERENCE._asdict(),
        "merit": _thousandths(pd.concat(merits, axis=1).mean(axis=1)),
        "lesion": rows["lesion"].fillna(-1).astype(int).tolist(),
        "splits": [{"name": name, **_coded(rows[column])} for name, column in study.splits.items()],
    }


def _notes(rows: pd.DataFrame) -> pd.Series:
    healthy, unscored, found = rows["lesion"] == 0, rows["case_score"].isna(), rows["detected"] == 1
    outcomes = {
        "false alarm": healthy & found,
        "clear": healthy & (rows["detected"] == 0),
        "none found": rows["detected"] == 0,
        "found": found & unscored,
    }
    notes = rows["status"].mask(
        rows["status"] == "ok", np.select(list(outcomes.values()), list(outcomes), "")
    )
    for flag, words in (("assisted", "assisted"), ("seen", "seen in training")):
        if (flagged := rows[flag] == 1).any():
            notes = notes.mask(flagged, (notes + f", {words}").str.removeprefix(", "))
    return notes


def review_list(study: Study, places: pd.DataFrame) -> dict[str, Any]:
    """Each distinct mask once, shuffled alike at every run. No method is named."""
    keys = [*CASE, "mask_id"]
    masks = study.cases.loc[study.cases["status"] == "ok", [*keys, "method"]].drop_duplicates(keys)
    masks = masks.iloc[pd.util.hash_pandas_object(masks[keys], index=False).argsort()]
    nodes = {
        (dataset, method): _key(node)
        for dataset, data in study.spec["datasets"].items()
        for method, node in data["scores"].items()
    }
    return _locator(study, places) | {
        "experiment": study.name,
        "pixels": places["pixels"].tolist(),
        "row": places.index.get_indexer(pd.MultiIndex.from_frame(masks[CASE])).tolist(),
        "maskId": masks["mask_id"].tolist(),
        "masks": _coded(pd.Series(nodes).reindex(pd.MultiIndex.from_frame(masks[["dataset", "method"]]))),
    }
