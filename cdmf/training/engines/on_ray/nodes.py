"""The cluster's nodes: waiting for them, and sharing them out."""

import math
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import ray
import yaml
from ray._private.state import available_resources_per_node

from cdmf.errors import TrainingError
from cdmf.progress import report_progress

# Ray's count of free CPUs lags behind actors that have just ended.
_SETTLING_SECONDS = 3.0  # those may have been another run's, or other work may go on for long
_RETURNING_SECONDS = 30.0  # those were this run's, so their CPUs will come back


class Node(NamedTuple):
    id: str
    address: str
    cpus: int
    free: float


class Seat(NamedTuple):
    """Where one actor runs."""

    node: Node
    threads: int
    reserved: float  # CPUs


def living_nodes(only_here: bool) -> list[Node]:
    """The driver's node comes last, and so gets the smaller share."""
    here, free = ray.get_runtime_context().get_node_id(), available_resources_per_node()
    nodes = [
        Node(
            node["NodeID"],
            node["NodeManagerAddress"],
            int(node["Resources"].get("CPU", 0)),
            free.get(node["NodeID"], {}).get("CPU", 0),
        )
        for node in ray.nodes()
        if node["Alive"] and (node["NodeID"] == here or not only_here)
    ]
    return sorted(nodes, key=lambda node: (node.id == here, node.address))


def launched_nodes() -> int:
    """How many nodes `ray up` was asked for, if this is its head: it returns before they join."""
    path = Path.home() / "ray_bootstrap_config.yaml"
    config = yaml.safe_load(path.read_bytes()) if path.exists() else {}
    kinds = config.get("available_node_types", {}).values()
    return 1 + sum(kind.get("min_workers", 0) for kind in kinds)


def wait_for(missing: Callable[[], str | None], seconds: float) -> None:
    """Until `missing` no longer names anything."""
    began = time.monotonic()
    while awaited := missing():
        if (waited := time.monotonic() - began) > 1:
            report_progress(f"Waiting for {awaited}...")
        if waited > seconds:
            raise TrainingError(
                f"Gave up after {seconds:g} s (--wait) of waiting for {awaited}. "
                "`ray status` on the head shows the nodes and what is using them."
            )
        time.sleep(0.05)


def await_nodes(wanted: int, only_here: bool, seconds: float) -> list[Node]:
    """The nodes that have CPUs, once `wanted` nodes of any kind have joined."""

    def missing() -> str | None:
        nodes = living_nodes(only_here)
        if len(nodes) < wanted:
            joined = ", ".join(node.address for node in nodes)
            return f"{wanted} nodes (--nodes), with {len(nodes)} here: {joined}"
        return None if any(node.cpus for node in nodes) else "a node that has CPUs"

    wait_for(missing, seconds)
    return [node for node in living_nodes(only_here) if node.cpus]


def await_free_nodes(only_here: bool, seconds: float, earlier: list[Node]) -> list[Node]:
    """The nodes that have a CPU to spare, once there is one. `earlier` is the previous answer."""
    patience = min(_RETURNING_SECONDS if earlier else _SETTLING_SECONDS, seconds / 2)
    settled, free = time.monotonic() + patience, list[Node]()
    was_free = {node.id: node.free for node in earlier}

    def is_counted(node: Node) -> bool:
        return node.free >= (was_free.get(node.id, 0) if earlier else node.cpus)

    def missing() -> str | None:
        nodes = [node for node in living_nodes(only_here) if node.cpus]
        free[:] = [node for node in nodes if node.free >= 0.5]
        late = ", ".join(node.address for node in nodes if not is_counted(node))
        if free:
            return f"CPUs to come free on {late}" if late and time.monotonic() < settled else None
        total, spare = sum(node.cpus for node in nodes), sum(node.free for node in nodes)
        return f"free CPUs: other work holds {total - spare:g} of the cluster's {total}"

    wait_for(missing, seconds)
    return free


def seats(size: int, nodes: list[Node], most_threads: int | None) -> list[Seat]:
    """An even spread. Neighbours share a node, so that few strips cross the network each round."""
    counts = Counter(nodes[number % len(nodes)] for number in range(size))
    spread = []
    for node, count in counts.items():
        cpus = min(node.cpus, most_threads or node.cpus)
        share = min(node.free, cpus) / count
        # Ray grants whole CPUs or part of one, and parts must fit or the actor waits for ever.
        reserved = math.floor(share) or math.floor(share * 10_000) / 10_000
        spread += [Seat(node, -(-cpus // count), reserved)] * count
    return spread
