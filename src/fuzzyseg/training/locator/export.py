"""Write a network as an ONNX file, and read it back to fine-tune it.

The graph is written layer by layer so that every weight keeps its name, which is what reading needs.
Kernels are stored at half precision; ONNX Runtime widens them and folds the batch norms in on opening.
"""

import operator
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import fx, nn

from fuzzyseg.errors import InputError
from fuzzyseg.stages.learned.hints import STRIDE
from fuzzyseg.stages.locate import FORMATS
from fuzzyseg.training.locator.network import Mean, Network

PLAIN = {
    nn.ReLU: "Relu",
    nn.Sigmoid: "Sigmoid",
    Mean: "GlobalAveragePool",
    operator.add: "Add",
    operator.mul: "Mul",
}


class _Tracer(fx.Tracer):
    def is_leaf_module(self, layer: nn.Module, name: str) -> bool:
        return isinstance(layer, nn.Conv2d | Mean) or super().is_leaf_module(layer, name)


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, kind: str, inputs: list[str], output: str, **attributes: object) -> str:
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def constant(self, name: str, values: object, dtype: type = np.float32) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def layer(self, name: str, layer: nn.Module, source: str, output: str) -> None:
        def stored(part: str, dtype: type = np.float32) -> str:
            return self.constant(f"{name}.{part}", getattr(layer, part).detach().numpy(), dtype)

        if isinstance(layer, nn.Conv2d):
            weight = self.add("Cast", [stored("weight", np.float16)], f"{name}.wide", to=TensorProto.FLOAT)
            inputs = [source, weight] + ([] if layer.bias is None else [stored("bias")])
            self.add("Conv", inputs, output, strides=layer.stride, pads=layer.padding * 2, group=layer.groups)
        elif isinstance(layer, nn.BatchNorm2d):
            parts = [stored(part) for part in ("weight", "bias", "running_mean", "running_var")]
            self.add("BatchNormalization", [source, *parts], output, epsilon=layer.eps)
        elif isinstance(layer, nn.InstanceNorm2d):
            parts = [self.constant(f"{name}.one", [1]), self.constant(f"{name}.zero", [0])]
            self.add("InstanceNormalization", [source, *parts], output, epsilon=layer.eps)
        elif isinstance(layer, nn.SiLU):
            self.add("Mul", [source, self.add("Sigmoid", [source], f"{output}.gate")], output)
        elif isinstance(layer, nn.Upsample):
            inputs = [source, "", self.constant(f"{name}.scales", [1, 1, *[layer.scale_factor] * 2])]
            self.add(
                "Resize", inputs, output, coordinate_transformation_mode="asymmetric", nearest_mode="floor"
            )
        elif isinstance(layer, nn.PixelShuffle):
            self.add("DepthToSpace", [source], output, blocksize=layer.upscale_factor, mode="CRD")
        else:
            self.add(PLAIN[type(layer)], [source], output)


def write_model(network: Network, side: int, out: Path, facts: dict[str, str]) -> None:
    """Write the network for views of this side, with the facts as its metadata."""
    shapes = {"view": [1, 1, side, side], "hints": [1, 3, side // STRIDE, side // STRIDE]}
    write_graph(network, shapes, [1, 1, side // 2, side // 2], out, {**facts, "format": FORMATS[-1]})


def write_graph(
    network: nn.Module, inputs: dict[str, list[int]], output: list[int], out: Path, facts: dict[str, str]
) -> None:
    """``inputs`` and ``output`` are shapes."""
    graph = _Graph()
    *steps, result = list(_Tracer().trace(network.eval()).nodes)[len(inputs) :]
    for step in steps:
        sources = [source.name for source in step.args]
        if step.op == "call_module":
            graph.layer(step.target, network.get_submodule(step.target), sources[0], step.name)
        else:
            graph.add(PLAIN[step.target], sources, step.name)
    given = [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in inputs.items()]
    logits = helper.make_tensor_value_info(result.args[0].name, TensorProto.FLOAT, output)
    model = helper.make_model(
        helper.make_graph(graph.nodes, "locator", given, [logits], graph.constants),
        opset_imports=[helper.make_opsetid("", 17)],
        ir_version=8,
    )
    helper.set_model_props(model, facts)
    out.write_bytes(model.SerializeToString())


def amend_model(model: Path, out: Path, facts: dict[str, str]) -> None:
    """Copy a model with some of its facts added or replaced."""
    loaded = onnx.load_from_string(model.read_bytes())
    helper.set_model_props(loaded, {entry.key: entry.value for entry in loaded.metadata_props} | facts)
    out.write_bytes(loaded.SerializeToString())


def read_network(model: str) -> Network:
    """The network whose weights a model file holds."""
    constants = {
        each.name: each for each in onnx.load_from_string(Path(model).read_bytes()).graph.initializer
    }
    network = Network()
    for name, values in network.state_dict().items():
        # The first format took no hints.
        if not values.is_floating_point() or (name.startswith("hinting") and name not in constants):
            continue
        if name not in constants or tuple(constants[name].dims) != values.shape:
            raise InputError(f"{model}: cannot be fine-tuned, as it holds another network (layer {name})")
        values.copy_(torch.tensor(numpy_helper.to_array(constants[name])))
    return network
