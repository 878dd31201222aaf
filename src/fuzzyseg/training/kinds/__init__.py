"""Train the model that tells the kinds of pictures apart. PyTorch is imported only once training starts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from annotated_types import Interval

from fuzzyseg.errors import InputError
from fuzzyseg.training.common import require
from fuzzyseg.training.example import Example


def train(
    examples: Sequence[Example],
    out: Path,
    *,
    ultrasound: Annotated[
        list[str], "Which of its datasets are ultrasound; the others are T1 MRI of the head."
    ],
    views: Annotated[int, Interval(ge=16, le=1_000_000), "Augmented views to learn from."] = 16_000,
    seed: Annotated[int, Interval(ge=0, lt=2**32), "Seeds the augmentation and the first weights."] = 0,
) -> None:
    """Fit a small head to frozen ImageNet features, and write both to ``out`` as an ONNX file.

    T2, FLAIR and CT are imitated from the lesion-free heads, and photographs come from scikit-image's samples.
    """
    require("torch", "onnx", "safetensors", "huggingface_hub")
    from fuzzyseg.training.kinds.classifier import fit_and_write
    from fuzzyseg.training.kinds.pictures import KindViews
    from fuzzyseg.training.locator.heads import split_off_heads

    scans = [example for example in examples if example.dataset in ultrasound]
    slices, heads = split_off_heads([example for example in examples if example.dataset not in ultrasound])
    if not (scans and slices and heads):
        raise InputError(
            "cannot train 'kinds': it needs ultrasound, tumour slices, and whole lesion-free heads"
        )
    fit_and_write(KindViews(scans, slices, heads, np.random.default_rng(seed)), views, seed, out)
