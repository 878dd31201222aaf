"""Train the network that outlines a clicked lesion in ultrasound. PyTorch is imported only once training starts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from annotated_types import Interval

from fuzzyseg.errors import InputError
from fuzzyseg.training.common import require
from fuzzyseg.training.example import Example


def train(
    examples: Sequence[Example],
    out: Path,
    *,
    steps: Annotated[int, Interval(ge=2, le=1_000_000), "Updates of the weights, with 8 views each."] = 2000,
    seed: Annotated[int, Interval(ge=0, lt=2**32), "Seeds the augmentation and the first weights."] = 0,
) -> None:
    """Fit a part of SAM 2.1 to simulated first clicks, and write it to ``out`` as an ONNX file."""
    if not any(example.reference is not None and example.reference.any() for example in examples):
        raise InputError(
            f"cannot train an outliner: none of the {len(examples)} cases has a mask that marks a lesion"
        )
    require("torch", "onnx", "safetensors", "huggingface_hub")
    from fuzzyseg.training.outliner.recipe import fit_outliner

    fit_outliner(examples, out, steps, seed)
