"""LangGraph runs a node again after an interrupt or an error. Its writes are then the same calls, not new ones."""

import sys
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass


@dataclass
class NodeWrite:
    key: str | None = None
    """Once it may have had an effect."""
    repeated: bool = False


class GraphNodes:
    def __init__(self) -> None:
        self._counts: Counter[tuple[str, object, str]] = Counter()
        self._writes: dict[tuple[str, str, int], NodeWrite] = defaultdict(NodeWrite)

    def next_write(self, name: str) -> NodeWrite:
        """A node's second call of this name is the same object each time that the node runs."""
        if (node := _current_node()) is None:
            return NodeWrite()
        task, execution = node
        self._counts[task, execution, name] += 1
        return self._writes[task, name, self._counts[task, execution, name]]


def _current_node() -> tuple[str, object] | None:
    """Its task, and what tells this execution from the task's others."""
    if "langgraph.runtime" in sys.modules:  # an app that doesn't use it is spared the import
        from langgraph.config import get_config
        from langgraph.runtime import get_runtime

        with suppress(RuntimeError, KeyError):  # outside a graph
            task = get_config()["metadata"]["langgraph_checkpoint_ns"]
            # Where a version doesn't tell, each call may be the first of another execution.
            info = getattr(get_runtime(), "execution_info", None)
            return task, (info.node_first_attempt_time, info.node_attempt) if info else object()
    return None
