"""Counter-based random numbers: draw n of a stream is a pure function of the stream's key and n.

An episode therefore meets the same noise whatever agent drives it and whatever runs beside it.
Bits come from SplitMix64 and normal numbers from Marsaglia and Tsang's ziggurat.
"""

import math

import numpy as np

from drivesim.core.compiled import formula, kernel
from drivesim.core.types import Floats

Key = np.uint64

# The purposes of an episode's streams. The episode's own key gives disturbances and sensor noise.
START = 1  # The car's first state.
ROUTE = 2  # The road's bends, or the lead's manoeuvres.
GLANCES = 3
AGENT = 4  # The noise in a driver's actions.
DRIVER = 5  # Which driver of a population drives.
SECOND = 6  # A second episode key, for the other half of an episode with both a lane and a lead.
VARIANT = 7  # Which values are drawn from settings that are lists.
CONFLICTS = 8  # Which of the lead's manoeuvres are hard stops.
SIGHT = 9  # The errors with which a person sees the lead.
EYES = 10  # Whose glance behaviour a follower borrows, or the env imposes.
SENSORS = 11  # The errors and dropouts of the assistance's sensors.
SUPERVISOR = 12  # How quickly a driver takes over from automation.
LINEUP = 13  # With the next stream, which agent drives which car of a platoon.
RING = 15  # How unevenly the cars start on a ring.
CARS = 100  # From here on, the episode keys of a platoon's cars.

_GOLDEN = Key(0x9E3779B97F4A7C15)
_LAYERS = 256
_TAIL = 3.6541528853610088


def _ziggurat() -> tuple[Floats, Floats]:
    """The right edges and densities of equal-area layers under exp(-x²/2), bottom first."""
    foot = math.exp(-(_TAIL**2) / 2)
    area = _TAIL * foot + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    edges = [area / foot, _TAIL]
    while len(edges) < _LAYERS:
        edges.append(math.sqrt(-2 * math.log(area / edges[-1] + math.exp(-(edges[-1] ** 2) / 2))))
    edge = np.array([*edges, 0.0])
    return edge, np.exp(-(edge**2) / 2)


_EDGE, _DENSITY = _ziggurat()
_PER_PLACE = _EDGE * 2.0**-23


@formula
def bits(key: Key, n: int) -> Key:
    """Draw `n` of a stream, as 64 random bits."""
    z = key + Key(n + 1) * _GOLDEN
    z = (z ^ (z >> Key(30))) * Key(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> Key(27))) * Key(0x94D049BB133111EB)
    return z ^ (z >> Key(31))


@formula
def stream(key: Key, purpose: int) -> Key:
    """The key of an episode's stream for one purpose."""
    return bits(~key, purpose)


@formula
def uniform(key: Key, n: int, low: float = 0.0, high: float = 1.0) -> float:
    """Draw `n` of a stream, uniform from `low` to `high`."""
    return low + (high - low) * (float(np.int64(bits(key, n) >> Key(11))) * 2.0**-53)


@formula
def choice(key: Key, n: int, count: int) -> int:
    """Draw `n` of a stream, as a whole number below `count`."""
    return int(uniform(key, n) * count)


@formula
def _candidate(word: Key) -> tuple[Key, float]:
    """From the low 32 bits: 8 choose the layer, and 24 the signed place along it."""
    layer = word & Key(_LAYERS - 1)
    return layer, float(np.int32(word) >> 8) * _PER_PLACE[layer]


@kernel
def _normal_at_edge(word: Key) -> float:
    """The 1.5% of draws that land where a layer sticks out of the curve."""
    while True:
        layer, x = _candidate(word)
        above = layer + Key(1)
        if abs(x) < _EDGE[above]:
            return x
        if layer == 0:
            while True:
                beyond = -math.log1p(-uniform(word, 0)) / _TAIL
                if -2 * math.log1p(-uniform(word, 1)) > beyond**2:
                    return math.copysign(_TAIL + beyond, x)
                word = bits(word, 2)
        if uniform(word, 0, _DENSITY[layer], _DENSITY[above]) < math.exp(-x * x / 2):
            return x
        word = bits(word, 1)


@formula
def _normal_of(word: Key) -> float:
    layer, x = _candidate(word)
    return x if abs(x) < _EDGE[layer + Key(1)] else _normal_at_edge(word)


@formula
def normal(key: Key, n: int) -> float:
    """Draw `n` of a stream, standard normal."""
    return _normal_of(bits(key, n))


@formula
def normal_pair(key: Key, n: int) -> tuple[float, float]:
    """Draw `n` of a stream, as two independent standard normal numbers."""
    word = bits(key, n)
    return _normal_of(word), _normal_of(word >> Key(32))
