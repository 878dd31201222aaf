"""Write networks as an ONNX file, and read them back to fine-tune them."""

from collections.abc import Sequence
from pathlib import Path

import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn

from fuzzyseg.errors import InputError
from fuzzyseg.stages.learned.hints import STRIDE
from fuzzyseg.stages.learned.locator import FORMATS
from fuzzyseg.training.locator.graph import Graph, floats
from fuzzyseg.training.locator.network import Network
from fuzzyseg.training.locator.transformer import Transformer

#: Before the names of the second network's weights.
_PARTNER = "partner."


def write_model(networks: Sequence[nn.Module], side: int, out: Path, facts: dict[str, str]) -> None:
    """Write a network, and perhaps its partner, for views of this side. The input ``partner`` chooses between them."""
    shapes = {"view": [1, 1, side, side], "hints": [1, 3, side // STRIDE, side // STRIDE]}
    inputs = floats(shapes)
    graph = Graph(networks[0], shapes).whole(inputs if len(networks) == 1 else ())
    if len(networks) > 1:
        second = Graph(networks[1], shapes, _PARTNER).whole()
        choice = helper.make_node("If", ["partner"], ["logits"], then_branch=second, else_branch=graph)
        inputs.append(helper.make_tensor_value_info("partner", TensorProto.BOOL, []))
        graph = helper.make_graph(
            [choice], "locator", inputs, floats({"logits": [1, 1, side // 2, side // 2]})
        )
    _write(graph, out, {**facts, "format": FORMATS[-1]})


def write_graph(
    network: nn.Module, inputs: dict[str, list[int]], out: Path, facts: dict[str, str], compact: bool = False
) -> None:
    """``inputs`` are shapes."""
    _write(Graph(network, inputs, compact=compact).whole(floats(inputs)), out, facts)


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
