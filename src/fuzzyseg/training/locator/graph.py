"""Turn a network into an ONNX graph.

It is written layer by layer so that every weight keeps its name, which reading it back needs. Kernels are stored as
bytes or at half precision, and widened on opening. Dense layers are also multiplied as bytes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import fx, nn

from fuzzyseg.training.locator.network import Mean

#: The largest weight of a dense layer in a compact graph, where two share a byte.
NIBBLE = 7
_LAYERS = {nn.ReLU: "Relu", nn.GELU: "Gelu", nn.Sigmoid: "Sigmoid", Mean: "GlobalAveragePool"}
_ARITHMETIC = {"add": "Add", "sub": "Sub", "mul": "Mul", "matmul": "MatMul", "sin": "Sin", "exp": "Exp"}


class _Tracer(fx.Tracer):
    def is_leaf_module(self, layer: nn.Module, name: str) -> bool:
        return isinstance(layer, nn.Conv2d | Mean) or super().is_leaf_module(layer, name)


def floats(shapes: dict[str, list[int]]) -> list[onnx.ValueInfoProto]:
    return [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in shapes.items()]


class _Run(fx.Interpreter):
    """Notes each step's result, whose shape the graph needs."""

    def run_node(self, step: fx.Node) -> Any:
        step.meta["result"] = super().run_node(step)
        return step.meta["result"]


class Graph:
    def __init__(
        self, network: nn.Module, inputs: dict[str, list[int]], prefix: str = "", compact: bool = False
    ) -> None:
        """``inputs`` are shapes. A ``compact`` graph has dense layers of four bits, with the rest at half precision."""
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, TensorProto] = {}
        self.prefix, self.compact = prefix, compact
        traced = _Tracer().trace(network.eval())
        with torch.no_grad():
            shape = _Run(network, graph=traced).run(*map(torch.zeros, inputs.values())).shape
        names: dict[fx.Node, Any] = {}
        for step in traced.nodes:
            given = fx.node.map_arg(step.args, names.__getitem__)
            if step.op == "placeholder":
                names[step] = step.name
            elif step.op == "get_attr":
                names[step] = self.constant(prefix + step.target, step.meta["result"].detach().numpy())
            elif step.op == "call_module":
                names[step] = self.layer(prefix + step.target, network.get_submodule(step.target), *given)
            elif step.op != "output":
                names[step] = self.operation(
                    getattr(step.target, "__name__", step.target), given, step.meta["result"]
                )
        (self.result,) = floats({given[0]: list(shape)})

    def whole(self, inputs: Sequence[onnx.ValueInfoProto] = ()) -> onnx.GraphProto:
        return helper.make_graph(
            self.nodes, self.result.name, inputs, [self.result], list(self.constants.values())
        )

    def add(self, kind: str, *inputs: str, **attributes: object) -> str:
        return self.add_several(1, kind, *inputs, **attributes)[0]

    def add_several(self, count: int, kind: str, *inputs: str, **attributes: object) -> list[str]:
        outputs = [f"{self.prefix}{len(self.nodes)}.{number}" for number in range(count)]
        self.nodes.append(helper.make_node(kind, inputs, outputs, **attributes))
        return outputs

    def constant(self, name: str, values: object, dtype: type = np.float32) -> str:
        self.constants[name] = numpy_helper.from_array(np.asarray(values, dtype), name)
        return name

    def literal(self, values: object, dtype: type = np.float32) -> str:
        return self.constant(f"{self.prefix}{np.dtype(dtype).char}{values}", values, dtype)

    def weights(self, name: str, values: object, halved: bool = False) -> str:
        if halved or self.compact:
            return self.add("Cast", self.constant(name, values, np.float16), to=TensorProto.FLOAT)
        return self.constant(name, values)

    def operation(self, kind: str, given: Sequence[Any], result: Any) -> Any:
        source, *rest = given
        if kind == "getitem":
            return source[rest[0]]
        if kind == "chunk":
            return self.add_several(rest[0], "Split", source, axis=rest[1], num_outputs=rest[0])
        if kind in ("flatten", "unflatten"):
            return self.add("Reshape", source, self.literal(list(result.shape), np.int64))
        if kind == "transpose":
            swapped = dict(zip(rest, rest[::-1], strict=True))
            return self.add(
                "Transpose", source, perm=[swapped.get(axis, axis) for axis in range(result.ndim)]
            )
        if kind == "permute":
            return self.add("Transpose", source, perm=rest)
        if kind == "softmax":
            return self.add("Softmax", source, axis=rest[0])
        return self.add(
            _ARITHMETIC[kind], *(one if isinstance(one, str) else self.literal(one) for one in given)
        )

    def layer(self, name: str, layer: nn.Module, source: str) -> str:
        def stored(*parts: str) -> list[str]:
            return [self.weights(f"{name}.{part}", getattr(layer, part).detach().numpy()) for part in parts]

        if isinstance(layer, nn.Conv2d):
            inputs = [source, self._kernel(name, layer), *([] if layer.bias is None else stored("bias"))]
            return self.add("Conv", *inputs, strides=layer.stride, pads=layer.padding * 2, group=layer.groups)
        if isinstance(layer, nn.Linear):
            return self.add(
                "Add", self._dense(name, layer.weight.detach().numpy().T, source), *stored("bias")
            )
        if isinstance(layer, nn.BatchNorm2d):
            parts = stored("weight", "bias", "running_mean", "running_var")
            return self.add("BatchNormalization", source, *parts, epsilon=layer.eps)
        if isinstance(layer, nn.LayerNorm):
            return self.add("LayerNormalization", source, *stored("weight", "bias"), epsilon=layer.eps)
        if isinstance(layer, nn.InstanceNorm2d):
            return self.add(
                "InstanceNormalization", source, self.literal([1]), self.literal([0]), epsilon=layer.eps
            )
        if isinstance(layer, nn.SiLU):
            return self.add("Mul", source, self.add("Sigmoid", source))
        if isinstance(layer, nn.Upsample) and layer.size:
            sizes = self.literal(layer.size, np.int64)
            return self.add("Resize", source, "", "", sizes, mode="linear", axes=[2, 3])
        if isinstance(layer, nn.Upsample):
            inputs = [source, "", self.literal([1, 1, *[layer.scale_factor] * 2])]
            return self.add(
                "Resize", *inputs, coordinate_transformation_mode="asymmetric", nearest_mode="floor"
            )
        if isinstance(layer, nn.MaxPool2d):
            return self.add(
                "MaxPool", source, kernel_shape=[layer.kernel_size] * 2, strides=[layer.stride] * 2
            )
        if isinstance(layer, nn.PixelShuffle):
            return self.add("DepthToSpace", source, blocksize=layer.upscale_factor, mode="CRD")
        return self.add(_LAYERS[type(layer)], source)

    def _kernel(self, name: str, layer: nn.Conv2d) -> str:
        weights = layer.weight.detach().numpy()
        if layer.kernel_size != (1, 1) or weights.size <= 4096:
            return self.weights(f"{name}.weight", weights, halved=True)
        values, steps = _counted(weights, (1, 2, 3), 127)
        wide = self.add("Cast", self.constant(f"{name}.weight", values, np.int8), to=TensorProto.FLOAT)
        return self.add("Mul", wide, self.weights(f"{name}.weight_steps", steps))

    def _dense(self, name: str, matrix: np.ndarray, source: str) -> str:
        # With all eight bits, the sums would overflow on processors that lack the instructions for them.
        whole, steps = _counted(matrix, (0,), NIBBLE if self.compact else 63)
        weight = (
            self._packed(name, whole) if self.compact else self.constant(f"{name}.weight", whole, np.int8)
        )
        values, step, zero = self.add_several(3, "DynamicQuantizeLinear", source)
        sums = self.add("Cast", self.add("MatMulInteger", values, weight, zero), to=TensorProto.FLOAT)
        return self.add("Mul", sums, self.add("Mul", step, self.weights(f"{name}.weight_steps", steps[0])))

    def _packed(self, name: str, whole: np.ndarray) -> str:
        """Each byte holds a number of the upper half of the rows, and one of the lower. They are parted on opening."""
        upper, lower = np.split(whole + NIBBLE, 2)
        packed, four = (
            self.constant(f"{name}.weight", 16 * upper + lower, np.uint8),
            self.literal(4, np.uint8),
        )
        halves = (
            self.add("BitShift", packed, four, direction="RIGHT"),
            self.add("BitwiseAnd", packed, self.literal(15, np.uint8)),
        )
        wide = self.add("Cast", self.add("Concat", *halves, axis=0), to=TensorProto.INT32)
        return self.add("Cast", self.add("Sub", wide, self.literal(NIBBLE, np.int32)), to=TensorProto.INT8)


def _counted(weights: np.ndarray, axes: tuple[int, ...], most: int) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers up to ``most``, and the step that each output's are counted in."""
    steps = np.abs(weights).max(axis=axes, keepdims=True) / most + 1e-12
    return np.rint(weights / steps), steps
