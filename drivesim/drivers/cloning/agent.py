"""The behaviour-cloning baselines as agents."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from drivesim.core import rows
from drivesim.core.arrays import softmax
from drivesim.core.compiled import kernel, step_kernel
from drivesim.core.errors import DrivesimError
from drivesim.core.types import Floats, Ints, Records
from drivesim.core.wiring import Call, bind
from drivesim.drivers.cloning import networks
from drivesim.drivers.following import features
from drivesim.drivers.following.learned import MixtureFollower

_FEW = 8  # For so few rows, calling NumPy costs more than its faster tanh saves.


@step_kernel
def _warp(out: Floats, observations: Records, knee: float | None) -> None:
    for row in range(len(observations)):
        seen = observations[row]
        readings = seen.gap, seen.relative_speed, seen.inverse_tau, seen.speed
        out[0, row], out[1, row], out[2, row], out[3, row] = features.warped(np, readings, knee)


@step_kernel
def _softmax(xp: Any, out: Floats, logits: Floats) -> None:
    """Write the probabilities `[rows, actions]` for logits `[actions, rows]`."""
    for row in range(len(out)):
        rows.clear(xp)
        chances = softmax(xp, logits[:, row])
        for action in range(len(chances)):
            out[row, action] = chances[action]


@kernel
def _respond(memory: Floats, seen: Floats, arrays: Any) -> tuple[Floats, Floats]:
    layers = networks.Layers(arrays[0:2], arrays[2:4], arrays[4:6], arrays[6:8], arrays[8:10])
    return networks.respond(np, layers, memory, seen)


class Cloned(MixtureFollower):
    """Gives its network's probabilities to the actions."""

    kinds = ("bc-mlp", "bc-rnn")

    def configure(self) -> None:
        super().configure()
        model = self.model
        layers = ["first", "second", "output"]
        if model.kind == "bc-rnn":
            layers += ["perceive", "recall"]
        network = {name: model.array(name, None, None).astype(np.float32) for name in layers}
        self._units = len(network.get("recall", ())) // 3
        self.layers = networks.layers_of(network)
        self._arrays = tuple(part for layer in self.layers for part in layer)
        try:
            blank = np.zeros((self._units, 1)), np.zeros((features.COUNT, 1))
            self.actions.means @ networks.respond(np, self.layers, *blank)[1]
        except ValueError:
            raise DrivesimError("the network's layers do not fit together") from None

    def prepare(self) -> None:
        super().prepare()
        self._scratch = rows.scratch(len(self.actions.means))
        self._memory = np.zeros((self._units, self.size), np.float32)  # The network has rows last.

    def begin(self, rows: Ints, signals: Floats, clocks: Records) -> None:
        self._memory[:, rows] = 0

    def wire_choice(self, signals: Floats, clocks: Records) -> Iterator[Call]:
        seen = np.zeros((features.COUNT, self.size), np.float32)
        logits = np.zeros(self.chances.shape[::-1], np.float32)
        respond: Call = partial(networks.respond, np, self.layers, self._memory, seen)
        if self.size <= _FEW:
            respond = bind(_respond, self._memory, seen, self._arrays)

        def run_network() -> None:
            self._memory[...], logits[...] = respond()

        yield bind(_warp, seen, self.named(signals), self.knee)
        yield run_network
        yield bind(_softmax, self._scratch, self.chances, logits)
