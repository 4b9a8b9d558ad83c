"""The behaviour-cloning baselines: a feed-forward and a recurrent network over discrete actions.

Activations are `[units, rows]`. A network is a dict of matrices whose last column is the bias.
"""

from drivesim.core.arrays import Namespace
from drivesim.core.compiled import Array

Network = dict[str, Array]


def _dense(weights: Array, inputs: Array) -> Array:
    return weights[:, :-1] @ inputs + weights[:, -1:]


def memory_size(network: Network) -> int:
    return network["recall"].shape[0] // 3 if "recall" in network else 0


def _remember(xp: Namespace, network: Network, memory: Array, seen: Array) -> Array:
    """One step of a gated recurrent unit."""
    new = _dense(network["perceive"], seen).reshape(3, *memory.shape)
    old = _dense(network["recall"], memory).reshape(3, *memory.shape)
    reset, keep = (1 + xp.tanh((new[:2] + old[:2]) / 2)) / 2
    return keep * memory + (1 - keep) * xp.tanh(new[2] + reset * old[2])


def respond(xp: Namespace, network: Network, memory: Array, seen: Array) -> tuple[Array, Array]:
    """The new memory (empty for the feed-forward network) and the actions' logits."""
    if memory_size(network):
        memory = _remember(xp, network, memory, seen)
        seen = xp.concatenate([seen, memory])
    hidden = xp.tanh(_dense(network["second"], xp.tanh(_dense(network["first"], seen))))
    return memory, _dense(network["output"], hidden)
