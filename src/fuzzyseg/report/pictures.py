"""The job that makes a shard's pictures for the pages."""

import cv2

from fuzzyseg.experiment.inputs import Inputs
from fuzzyseg.experiment.store import writing
from fuzzyseg.experiment.work import Work
from fuzzyseg.report.renderings import shown_area
from fuzzyseg.stages.raster import shrink

LONGEST_SIDE = 640


def picture_shard(work: Work, node: str, shard: str) -> None:
    inputs = Inputs(work, node, shard)
    with writing(work.store(node, shard)) as store:
        for case, loaded in enumerate(inputs.loaded.index):
            record = {"case": loaded["case"]}
            if not inputs.fault(case):
                fields = inputs.fields(case)
                picture = shrink(fields["original"] * shown_area(fields), LONGEST_SIDE)
                record["jpeg"] = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
            store.add(record)
