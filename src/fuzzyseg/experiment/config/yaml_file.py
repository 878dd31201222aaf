"""Read YAML as people mean it, and refuse a small file that stands for a huge one."""

import re
from typing import IO, Any

import yaml

#: The most values in a config, once each alias is counted as what it stands for.
MOST_VALUES = 200_000


class _Loader(yaml.SafeLoader):
    """YAML lets a repeated key silently replace the first, and reads a key such as no as a truth value."""

    def construct_yaml_int(self, node: yaml.ScalarNode) -> Any:
        # An id such as 010 is not an octal number.
        return node.value if re.fullmatch(r"0\d+", node.value) else super().construct_yaml_int(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and not key.tag.endswith(":merge"):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"'{key.value}' is given twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
                key.tag = self.DEFAULT_SCALAR_TAG
        return super().construct_mapping(node, deep)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_yaml_int)


def load_yaml(source: str | IO[bytes]) -> Any:
    loader = _Loader(source)
    try:
        root = loader.get_single_node()
        if root and _count_values(root, {}) > MOST_VALUES:
            raise yaml.YAMLError(f"with its aliases written out, it holds more than {MOST_VALUES:,} values")
        return root and loader.construct_document(root)
    except RecursionError:
        raise yaml.YAMLError("it is nested too deeply, or an alias holds itself") from None


def _count_values(node: yaml.Node, counted: dict[int, int]) -> int:
    if isinstance(node, yaml.ScalarNode):
        return 1 + len(node.value) // 100
    if id(node) not in counted:
        parts = (
            node.value
            if isinstance(node, yaml.SequenceNode)
            else [part for pair in node.value for part in pair]
        )
        counted[id(node)] = 1 + sum(_count_values(part, counted) for part in parts)
    return counted[id(node)]
