"""What made an experiment's results, and whom to credit for it."""

import json
from typing import Any

import yaml

from fuzzyseg.data.downloads import PUBLIC_SETS
from fuzzyseg.experiment.config.sections import Design
from fuzzyseg.experiment.plan.keys import file_digest
from fuzzyseg.report.study import Study

PAPERS = (
    "Kim et al., Efficient fuzzy image stretching for automatic ganglion cyst extraction using fuzzy c-means "
    "quantization, Applied Sciences 11(24):12094 (2021), doi:10.3390/app112412094",
    "Vianney-Kinani, Rosales-Silva, Gallegos-Funes and Arellano, Computer-aided diagnosis of brain tumors "
    "using image enhancement and fuzzy logic, DYNA 81(183) (2014), doi:10.15446/dyna.v81n183.36838",
    "Rafiee, Moradi and Farzaneh, Novel intelligent edge detector for sonographical images, "
    "6th WSEAS International Conference on Evolutionary Computing (2005)",
)
_ENCODER = "The locator's encoder starts from timm's EfficientNet-B0, trained on ImageNet, Apache 2.0"
#: What the shipped models learnt from; the others saw only synthetic scenes.
_MODEL_CREDITS = {
    "cyst": (
        "BUSI: Al-Dhabyani et al., Data in Brief 28 (2020)",
        PUBLIC_SETS["breast"].credit,
        "Muscle: Cronin et al., arXiv:2009.04790",
        _ENCODER,
        "Its second network starts from DINOv2: Oquab et al., arXiv:2304.07193, Apache 2.0",
        "Its outliner of clicked lesions starts from SAM 2.1: Ravi et al., arXiv:2408.00714, Apache 2.0",
    ),
    "brain": (
        PUBLIC_SETS["cheng"].credit,
        "Healthy heads: the IXI project, brain-development.org, CC BY-SA 3.0",
        "Clinical heads: Lesjak et al., Neuroinformatics 14 (2016), CC BY",
        _ENCODER,
    ),
}


def provenance_of(study: Study) -> dict[str, Any]:
    record = json.loads((study.published.folder / "provenance.json").read_bytes())
    config = {part: record[part] for part in ("experiment", "datasets", "methods", "models") if record[part]}
    return {
        "config": yaml.safe_dump(
            config, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120
        ),
        "inputs": file_digest(study.published.folder / "inputs.csv"),
    }


def credits_of(design: Design) -> list[str]:
    downloads = [dataset.download for dataset in design.datasets.values()]
    models = [step.settings.get("model") for method in design.methods.values() for step in method.steps]
    models += [design.models[name].settings.get("start") for name in models if name in design.models]
    shipped = [name for name in _MODEL_CREDITS if name in models and name not in design.models]
    return [
        *(PUBLIC_SETS[name].credit for name in downloads if name),
        *(credit for name in shipped for credit in _MODEL_CREDITS[name]),
    ]
