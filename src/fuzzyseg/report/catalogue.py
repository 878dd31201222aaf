"""What the pages know of the cases: their columns, and where in the packs their pictures and masks lie."""

from typing import Any

import numpy as np
import pandas as pd

from fuzzyseg.report.packs import PACK_SIZE
from fuzzyseg.report.study import CASE, Study, measure_of
from fuzzyseg.report.styles import REFERENCE
from fuzzyseg.storage.shard_file import Reader


def find_places(study: Study) -> pd.DataFrame:
    """Give each case's ``shard``, its ``place`` in that shard, and the checksum of its ``pixels``."""
    rows = [
        (dataset, record["case"], shard.key, place, record.get("pixels", 0))
        for dataset, data in study.data.items()
        for shard in data.shards
        for place, record in enumerate(Reader(study.results.store(data.load, shard)).index)
    ]
    return pd.DataFrame(rows, columns=[*CASE, "shard", "place", "pixels"]).set_index(CASE).sort_index()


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
            {
                "dataset": name,
                "pictures": data.pictures.key,
                "synthetic": bool(study.design.datasets[name].phantoms),
            }
            for name, data in study.data.items()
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
                "masks": [data.scores[name].key for data in study.data.values()],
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
        (dataset, method): node.key
        for dataset, data in study.data.items()
        for method, node in data.scores.items()
    }
    return _locator(study, places) | {
        "experiment": study.name,
        "pixels": places["pixels"].tolist(),
        "row": places.index.get_indexer(pd.MultiIndex.from_frame(masks[CASE])).tolist(),
        "maskId": masks["mask_id"].tolist(),
        "masks": _coded(pd.Series(nodes).reindex(pd.MultiIndex.from_frame(masks[["dataset", "method"]]))),
    }
