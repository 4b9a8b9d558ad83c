"""The behaviour-cloning baselines: a feed-forward and a recurrent network over discrete actions.

Activations are `[units, rows]`. A network is a dict of matrices whose last column is the bias.
"""

from typing import NamedTuple

from drivesim.core.compiled import formula
from drivesim.core.types import Floats, Namespace

type Network = dict[str, Floats]
type Layer = tuple[Floats, Floats]
"""The weights, and the bias as a column."""


class Layers(NamedTuple):
    """A network as `respond` takes it. Without a memory, the last two are not used."""

    first: Layer
    second: Layer
    output: Layer
    perceive: Layer
    recall: Layer


def layers_of(network: Network) -> Layers:
    """Split each matrix into its weights and its bias."""
    matrices = (network[name if name in network else "first"] for name in Layers._fields)
    return Layers(*((matrix[:, :-1].copy(), matrix[:, -1:].copy()) for matrix in matrices))


@formula
def _dense(layer: Layer, inputs: Floats) -> Floats:
    return layer[0] @ inputs + layer[1]


@formula
def _remember(xp: Namespace, layers: Layers, memory: Floats, seen: Floats) -> Floats:
    """One step of a gated recurrent unit."""
    new = _dense(layers.perceive, seen)
    old = _dense(layers.recall, memory)
    size = len(memory)
    one, half = xp.float32(1), xp.float32(0.5)
    gates = half + half * xp.tanh(half * (new[: 2 * size] + old[: 2 * size]))
    reset, keep = gates[:size], gates[size:]
    return keep * memory + (one - keep) * xp.tanh(new[2 * size :] + reset * old[2 * size :])


@formula
def respond(xp: Namespace, layers: Layers, memory: Floats, seen: Floats) -> tuple[Floats, Floats]:
    """The new memory (empty for the feed-forward network) and the actions' logits."""
    if len(memory):
        memory = _remember(xp, layers, memory, seen)
        seen = xp.concatenate((seen, memory))
    hidden = xp.tanh(_dense(layers.second, xp.tanh(_dense(layers.first, seen))))
    return memory, _dense(layers.output, hidden)
