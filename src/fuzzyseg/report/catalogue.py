"""What the pages know of the cases: their columns, and where in the packs their pictures and masks lie."""

from typing import Any

import numpy as np
import pandas as pd

from fuzzyseg.report.packs import pack_size
from fuzzyseg.report.study import CASE, Study
from fuzzyseg.report.styles import REFERENCE
from fuzzyseg.storage.shard_file import Reader


def find_places(study: Study) -> pd.DataFrame:
    """Give each case's ``shard``, its ``pack`` and its ``place`` there, and the checksum of its ``pixels``.

    The slices of an ``entry`` follow each other in order; ``solid`` says whether they are a volume's.
    """
    rows = []
    for dataset, data in study.data.items():
        for shard in data.shards:
            size = pack_size(loaded := Reader(study.results.store(data.load, shard)))
            rows += [
                (
                    dataset,
                    shard.key,
                    number,
                    *divmod(number, size),
                    *map(one.get, ("case", "entry", "pixels", "slice_mm")),
                )
                for number, one in enumerate(loaded.index)
            ]
    places = pd.DataFrame(
        rows, columns=["dataset", "shard", "number", "pack", "place", "case", "entry", "pixels", "solid"]
    )
    places = places.assign(pixels=places["pixels"].fillna(0).astype(int), solid=places["solid"].notna())
    return places.sort_values(["dataset", "entry", "number"]).set_index(CASE)


def _coded(column: Any) -> dict[str, list[Any]]:
    """A column that has few distinct values."""
    codes, values = pd.factorize(column)
    return {"values": values.tolist(), "codes": codes.tolist()}


def _thousandths(values: pd.Series) -> list[int]:
    """-1 stands for none."""
    return (values * 1000).round().fillna(-1).astype(int).tolist()


def _locator(study: Study, places: pd.DataFrame) -> dict[str, Any]:
    return {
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
        "pack": places["pack"].tolist(),
        "place": places["place"].tolist(),
        # Equal for the slices or frames of one file or series.
        "stack": places.groupby(["dataset", "entry"], sort=False).ngroup().tolist(),
    }


def case_list(study: Study, places: pd.DataFrame) -> dict[str, Any]:
    """A row for each case, a volume being one, and a column for each shown method."""
    units = study.units[study.units["method"].isin(list(study.published.styles))]
    listed = units.drop_duplicates(CASE).set_index(CASE).sort_index()
    by_method = units.groupby("method")
    methods, merits = [], []
    for name, style in study.published.styles.items():
        rows = by_method.get_group(name).set_index(CASE).reindex(listed.index)
        merits.append(rows["merit"])
        methods.append(
            {
                "name": name,
                "style": style._asdict(),
                "measure": study.published.digest["charts"]["measures"][name],
                "masks": [data.scores[name].key for data in study.data.values()],
                "score": _thousandths(rows["case_score"]),
                "merit": _thousandths(rows["merit"]),
                "correct": rows["correct"].fillna(-1).astype(int).tolist(),
                "note": _coded(_notes(rows)),
            }
        )
    return _locator(study, places) | {
        "name": listed.index.get_level_values("case").tolist(),
        "opens": _opened_at(listed.index, study.cases, places).tolist(),
        "methods": methods,
        "reference": REFERENCE._asdict(),
        "merit": _thousandths(pd.concat(merits, axis=1).mean(axis=1)),
        "lesion": listed["lesion"].fillna(-1).astype(int).tolist(),
        "splits": [{"name": name, **_coded(listed[column])} for name, column in study.splits.items()],
    }


def _opened_at(listed: pd.Index, cases: pd.DataFrame, places: pd.DataFrame) -> np.ndarray:
    """Each row's case in ``places``. A volume opens on the slice with the most lesion, true or found."""
    opens = places.index.get_indexer(listed)
    if (opens < 0).any():
        marked = (
            cases.reindex(columns=["tp_px", "fn_px", "area_px"])
            .sum(axis=1)
            .groupby([cases[one] for one in CASE])
            .max()
        )
        slices = places.assign(marked=marked).reset_index()
        stacks = slices.groupby(["dataset", "entry"])
        middle = -(stacks.cumcount() - stacks["case"].transform("size") / 2).abs()
        best = (slices["marked"] * 10**6 + middle).groupby([slices["dataset"], slices["entry"]]).idxmax()
        opens = np.where(opens < 0, best.reindex(listed).fillna(0), opens).astype(int)
    return opens


def _notes(rows: pd.DataFrame) -> pd.Series:
    healthy, unscored, found = rows["lesion"] == 0, rows["case_score"].isna(), rows["detected"] == 1
    outcomes = {
        "false alarm": healthy & found,
        "clear": healthy & (rows["detected"] == 0),
        "none found": rows["detected"] == 0,
        "found": found & unscored,
    }
    notes = (
        rows["status"]
        .fillna("")
        .mask(rows["status"] == "ok", np.select(list(outcomes.values()), list(outcomes), ""))
    )
    for flag, words in (
        ("assisted", "assisted"),
        ("seen", "seen in training"),
        ("proposed", "its own proposal"),
    ):
        if flag in rows and (flagged := rows[flag] == 1).any():
            notes = notes.mask(flagged, (notes + f", {words}").str.removeprefix(", "))
    return notes


def _worth_asking(study: Study, places: pd.DataFrame) -> pd.Series:
    """The masks whose verdict a table would count. Of a volume, those are the slices on which anything is marked or
    else its middle one."""
    cases = study.cases.join(places[["solid", "number"]], on=CASE)
    exam, case = ([cases["dataset"], cases[name]] for name in ("entry", "case"))
    marked = ((cases["detected"] != 0) | (cases["lesion"] == 1)).groupby(case).transform("any")
    middle = cases["number"] == cases["number"].groupby(exam).transform("median").round()
    telling = marked | (middle & ~marked.groupby(exam).transform("any"))
    healthy = cases["lesion"] == 0
    healthy = healthy.where(~cases["solid"], healthy.groupby(exam).transform("all"))
    return (cases["status"] == "ok") & cases["counted"] & ~healthy & (telling | ~cases["solid"])


def review_list(study: Study, places: pd.DataFrame) -> dict[str, Any]:
    """Each distinct mask once, a case's together, shuffled alike at every run. No method is named."""
    keys = [*CASE, "mask_id"]
    masks = study.cases.loc[_worth_asking(study, places), [*keys, "method", "entry"]].drop_duplicates(keys)
    by_mask, by_entry = (
        pd.util.hash_pandas_object(masks[by], index=False) for by in (keys, ["dataset", "entry"])
    )
    rows = places.index.get_indexer(pd.MultiIndex.from_frame(masks[CASE]))
    masks = masks.iloc[np.lexsort([by_mask, rows, by_entry])]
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
