"""The multi-scale network of ``edges-auto``, and its fitting. Needs the training extra."""

import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

CROP = 160


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - stride + 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.change = nn.Sequential(_layer(width, width), _layer(width, width)[:-1])

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return functional.relu(features + self.change(features))


class EdgeNetwork(nn.Module):
    """A U-Net at a quarter, an eighth and a sixteenth of the image's size, from grey levels to logits.

    Nothing runs at full size: each cell of the finest grid reads 10×10 pixels and draws 4×4.
    """

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(_layer(1, 16, 4, 2), _layer(16, 32, 4, 2))
        self.middle = nn.Sequential(_layer(32, 32, stride=2), _Residual(32))
        self.coarse = nn.Sequential(_layer(32, 48, stride=2), _Residual(48), _Residual(48), _layer(48, 32, 1))
        self.middle_up = _layer(32, 32)
        self.fine_up = nn.Sequential(_layer(32, 32, 1), _layer(32, 16))
        self.draw = nn.Conv2d(16, 16, 1)
        nn.init.constant_(self.draw.get_parameter("bias"), -2.5)

    def forward(self, greys: torch.Tensor) -> torch.Tensor:
        # The root lies between the logarithm, which suits multiplicative noise, and the greys as they are.
        fine = self.fine(torch.sqrt(greys + 10) / 3.5 - 3)
        middle = self.middle(fine)
        middle = self.middle_up(middle + functional.interpolate(self.coarse(middle), scale_factor=2.0))
        fine = self.fine_up(fine + functional.interpolate(middle, scale_factor=2.0))
        return functional.pixel_shuffle(self.draw(fine), 4)


def _orthogonalised(update: torch.Tensor) -> torch.Tensor:
    """Bring a filter bank's singular values near 1 by Newton-Schulz steps, as in the Muon optimiser."""
    matrix = update.flatten(1) / (update.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        factor = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, factor, matrix, beta=3.4445)
    return matrix.reshape(update.shape)


def fit(
    images: NDArray[np.uint8], ridges: NDArray[np.uint8], *, steps: int, batch: int, seed: int
) -> nn.Module:
    """Learn to draw each image's ridge, on a GPU if there is one."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    network = EdgeNetwork().to(device, memory_format=torch.channels_last)
    banks = [p for name, p in network.named_parameters() if p.ndim == 4 and not name.startswith("draw")]
    momenta = [torch.zeros_like(bank) for bank in banks]
    adam = torch.optim.Adam([p for p in network.parameters() if all(p is not bank for bank in banks)])
    pools = [torch.from_numpy(pool).to(device) for pool in (images, ridges)]
    for step, chosen in enumerate(
        torch.from_numpy(rng.integers(len(images), size=(steps, batch))).to(device)
    ):
        top, left = rng.integers(images.shape[1] - CROP + 1, size=2)
        mirrored = [axis for axis in (2, 3) if rng.random() < 0.5]
        greys, target = (
            pool[chosen, None, top : top + CROP, left : left + CROP].flip(mirrored).float() for pool in pools
        )
        network.zero_grad()
        functional.binary_cross_entropy_with_logits(network(greys), target / 255).backward()
        pace = min((step + 1) / 50, 1, (1 - step / steps) / 0.7)
        adam.param_groups[0]["lr"] = 0.005 * pace
        adam.step()
        with torch.no_grad():
            for bank, momentum in zip(banks, momenta, strict=True):
                assert bank.grad is not None
                momentum.lerp_(bank.grad, 0.05)
                update = _orthogonalised(bank.grad.lerp(momentum, 0.95))
                bank.mul_(1 - 0.0006 * pace).sub_(update, alpha=0.02 * pace)
    return network.cpu().eval()


def export(network: nn.Module, out: Path, metadata: dict[str, str]) -> None:
    """Write an ONNX file from grey levels to the ridge's height, for sides that are multiples of 16."""
    sides = {2: "rows", 3: "columns"}
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            nn.Sequential(network, nn.Sigmoid()).eval(),
            (torch.zeros(1, 1, CROP, CROP),),
            out,
            input_names=["greys"],
            output_names=["ridge"],
            dynamic_axes={"greys": sides, "ridge": sides},
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load(out)
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, out)
