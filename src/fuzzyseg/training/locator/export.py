"""Write networks as an ONNX file, and read them back to fine-tune them.

The graph is written layer by layer so that every weight keeps its name, which is what reading needs. Kernels are stored
as bytes or at half precision, and widened on opening. Dense layers are also multiplied as bytes.
"""

import operator
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import fx, nn

from fuzzyseg.errors import InputError
from fuzzyseg.stages.learned.hints import STRIDE
from fuzzyseg.stages.learned.locator import FORMATS
from fuzzyseg.training.locator.network import Mean, Network
from fuzzyseg.training.locator.transformer import (
    HEADS,
    PATCHES,
    WIDTH,
    Attention,
    Cells,
    Fixed,
    Tokens,
    Transformer,
)

PLAIN = {
    nn.ReLU: "Relu",
    nn.GELU: "Gelu",
    nn.Sigmoid: "Sigmoid",
    Mean: "GlobalAveragePool",
    operator.add: "Add",
    operator.mul: "Mul",
}
#: Before the names of the second network's weights.
_PARTNER = "partner."


class _Tracer(fx.Tracer):
    def is_leaf_module(self, layer: nn.Module, name: str) -> bool:
        ours = isinstance(layer, nn.Conv2d | Mean | Attention | Cells | Fixed | Tokens)
        return ours or super().is_leaf_module(layer, name)


class _Graph:
    def __init__(self, network: nn.Module, output: list[int], prefix: str = "") -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        names = {}
        for step in _Tracer().trace(network.eval()).nodes:
            names[step] = step.name if step.op == "placeholder" else prefix + step.name
            sources = [names[source] for source in step.args]
            if step.op == "call_module":
                self.layer(prefix + step.target, network.get_submodule(step.target), sources[0], names[step])
            elif step.op == "call_function":
                self.add(PLAIN[step.target], sources, names[step])
        self.result = helper.make_tensor_value_info(sources[0], TensorProto.FLOAT, output)

    def whole(self, inputs: Sequence[onnx.ValueInfoProto] = ()) -> onnx.GraphProto:
        return helper.make_graph(self.nodes, self.result.name, inputs, [self.result], self.constants)

    def add(self, kind: str, inputs: list[str], output: str = "", **attributes: object) -> str:
        output = output or f"{inputs[0]}.{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def constant(self, name: str, values: object, dtype: type = np.float32) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def reshaped(self, source: str, *shape: int, output: str = "") -> str:
        return self.add(
            "Reshape", [source, self.constant(f"{source}.shape{len(self.nodes)}", shape, np.int64)], output
        )

    def layer(self, name: str, layer: nn.Module, source: str, output: str) -> None:
        def stored(part: str, dtype: type = np.float32) -> str:
            return self.constant(f"{name}.{part}", getattr(layer, part).detach().numpy(), dtype)

        if isinstance(layer, nn.Conv2d):
            if layer.kernel_size == (1, 1) and layer.weight.numel() > 4096:
                values, steps = self._bytes(name, layer.weight.detach().numpy(), (1, 2, 3), 127)
                weight = self.add("Mul", [self.add("Cast", [values], to=TensorProto.FLOAT), steps])
            else:
                weight = self.add("Cast", [stored("weight", np.float16)], to=TensorProto.FLOAT)
            inputs = [source, weight] + ([] if layer.bias is None else [stored("bias")])
            self.add("Conv", inputs, output, strides=layer.stride, pads=layer.padding * 2, group=layer.groups)
        elif isinstance(layer, nn.Linear):
            self.add(
                "Add", [self._dense(name, layer.weight.detach().numpy().T, source), stored("bias")], output
            )
        elif isinstance(layer, nn.BatchNorm2d):
            parts = [stored(part) for part in ("weight", "bias", "running_mean", "running_var")]
            self.add("BatchNormalization", [source, *parts], output, epsilon=layer.eps)
        elif isinstance(layer, nn.LayerNorm):
            self.add(
                "LayerNormalization", [source, stored("weight"), stored("bias")], output, epsilon=layer.eps
            )
        elif isinstance(layer, nn.InstanceNorm2d):
            parts = [self.constant(f"{name}.one", [1]), self.constant(f"{name}.zero", [0])]
            self.add("InstanceNormalization", [source, *parts], output, epsilon=layer.eps)
        elif isinstance(layer, Fixed):
            self.add("Add" if layer.added else "Mul", [source, stored("weight")], output)
        elif isinstance(layer, nn.SiLU):
            self.add("Mul", [source, self.add("Sigmoid", [source])], output)
        elif isinstance(layer, nn.Upsample) and layer.size:
            inputs = [source, "", "", self.constant(f"{name}.sizes", layer.size, np.int64)]
            self.add("Resize", inputs, output, mode="linear", axes=[2, 3])
        elif isinstance(layer, nn.Upsample):
            inputs = [source, "", self.constant(f"{name}.scales", [1, 1, *[layer.scale_factor] * 2])]
            self.add(
                "Resize", inputs, output, coordinate_transformation_mode="asymmetric", nearest_mode="floor"
            )
        elif isinstance(layer, nn.PixelShuffle):
            self.add("DepthToSpace", [source], output, blocksize=layer.upscale_factor, mode="CRD")
        elif isinstance(layer, Tokens):
            self.add("Transpose", [self.reshaped(source, 1, WIDTH, -1)], output, perm=[0, 2, 1])
        elif isinstance(layer, Cells):
            self.add("Transpose", [self.reshaped(source, 1, PATCHES, PATCHES, -1)], output, perm=[0, 3, 1, 2])
        elif isinstance(layer, Attention):
            self._attention(name, source, output)
        else:
            self.add(PLAIN[type(layer)], [source], output)

    def _bytes(self, name: str, weights: np.ndarray, axes: tuple[int, ...], most: int) -> tuple[str, str]:
        """Whole numbers up to ``most``, and the step that each output's are counted in."""
        steps = np.abs(weights).max(axis=axes, keepdims=True) / most + 1e-12
        values = self.constant(f"{name}.weight", np.rint(weights / steps), np.int8)
        return values, self.constant(
            f"{name}.weight_steps", steps.reshape(-1) if weights.ndim == 2 else steps
        )

    def _dense(self, name: str, matrix: np.ndarray, source: str) -> str:
        # With all eight bits, the sums would overflow on processors that lack the instructions for them.
        weight, steps = self._bytes(name, matrix, (0,), 63)
        values, step, zero = rounded = [f"{name}.{part}" for part in ("input", "input_step", "input_zero")]
        self.nodes.append(helper.make_node("DynamicQuantizeLinear", [source], rounded))
        sums = self.add("Cast", [self.add("MatMulInteger", [values, weight, zero])], to=TensorProto.FLOAT)
        return self.add("Mul", [sums, self.add("Mul", [step, steps])])

    def _attention(self, name: str, source: str, output: str) -> None:
        parts, width = [f"{name}.{part}" for part in ("query", "key", "value")], WIDTH // HEADS
        self.nodes.append(helper.make_node("Split", [source], parts, axis=2, num_outputs=3))
        query, key, value = (
            self.add("Transpose", [self.reshaped(part, -1, HEADS, width)], perm=order)
            for part, order in zip(parts, ([1, 0, 2], [1, 2, 0], [1, 0, 2]), strict=True)
        )
        scores = self.add(
            "Mul", [self.add("MatMul", [query, key]), self.constant(f"{name}.scale", width**-0.5)]
        )
        mixed = self.add("MatMul", [self.add("Softmax", [scores]), value])
        self.reshaped(self.add("Transpose", [mixed], perm=[1, 0, 2]), 1, -1, WIDTH, output=output)


def _floats(shapes: dict[str, list[int]]) -> list[onnx.ValueInfoProto]:
    return [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in shapes.items()]


def write_model(networks: Sequence[nn.Module], side: int, out: Path, facts: dict[str, str]) -> None:
    """Write a network, and perhaps its partner, for views of this side. The input ``partner`` chooses between them."""
    inputs = _floats({"view": [1, 1, side, side], "hints": [1, 3, side // STRIDE, side // STRIDE]})
    shape = [1, 1, side // 2, side // 2]
    graph = _Graph(networks[0], shape).whole(inputs if len(networks) == 1 else ())
    if len(networks) > 1:
        second = _Graph(networks[1], shape, _PARTNER).whole()
        choice = helper.make_node("If", ["partner"], ["logits"], then_branch=second, else_branch=graph)
        inputs.append(helper.make_tensor_value_info("partner", TensorProto.BOOL, []))
        graph = helper.make_graph([choice], "locator", inputs, _floats({"logits": shape}))
    _write(graph, out, {**facts, "format": FORMATS[-1]})


def write_graph(
    network: nn.Module, inputs: dict[str, list[int]], output: list[int], out: Path, facts: dict[str, str]
) -> None:
    """``inputs`` and ``output`` are shapes."""
    _write(_Graph(network, output).whole(_floats(inputs)), out, facts)


def _write(graph: onnx.GraphProto, out: Path, facts: dict[str, str]) -> None:
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    helper.set_model_props(model, facts)
    out.write_bytes(model.SerializeToString())


def amend_model(model: Path, out: Path, facts: dict[str, str]) -> None:
    """Copy a model with some of its facts added or replaced."""
    loaded = onnx.load_from_string(model.read_bytes())
    helper.set_model_props(loaded, {entry.key: entry.value for entry in loaded.metadata_props} | facts)
    out.write_bytes(loaded.SerializeToString())


def read_networks(model: str, side: int) -> list[nn.Module]:
    """The network whose weights a model file holds, and its partner if it has one."""
    graph = onnx.load_from_string(Path(model).read_bytes()).graph
    graphs = [graph, *(branch.g for branch in graph.node[0].attribute)]
    constants = {each.name: numpy_helper.to_array(each) for part in graphs for each in part.initializer}
    networks = {"": Network()}
    if any(name.startswith(_PARTNER) for name in constants):
        networks[_PARTNER] = Network() if f"{_PARTNER}conv_stem.weight" in constants else Transformer(side)
    for prefix, network in networks.items():
        for name, values in network.state_dict().items():
            stored = constants.get(prefix + name)
            # The first format took no hints.
            if not values.is_floating_point() or (name.startswith("hinting") and stored is None):
                continue
            if (steps := constants.get(f"{prefix}{name}_steps")) is not None:
                stored = (stored * steps).T if values.ndim == 2 else stored * steps
            if stored is None or stored.shape != values.shape:
                raise InputError(f"{model}: cannot be fine-tuned, as it holds another network (layer {name})")
            values.copy_(torch.tensor(stored))
    return list(networks.values())
