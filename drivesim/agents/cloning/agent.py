"""The behaviour-cloning baselines as agents."""

import numpy as np

from drivesim.agents.cloning import networks
from drivesim.agents.following import features
from drivesim.agents.following.learned import MixtureFollower
from drivesim.core.arrays import softmax
from drivesim.errors import DrivesimError


class Cloned(MixtureFollower):
    """Gives its network's probabilities to the actions."""

    kinds = ("bc-mlp", "bc-rnn")

    def configure(self) -> None:
        super().configure()
        model = self.model
        layers = ("first", "second", "output", *("perceive", "recall") * (model.kind == "bc-rnn"))
        self.network = {name: model.array(name, None, None).astype(np.float32) for name in layers}
        self._units = networks.memory_size(self.network)
        try:
            blank = np.zeros((self._units, 1)), np.zeros((features.COUNT, 1))
            self.actions.means @ networks.respond(np, self.network, *blank)[1]
        except ValueError:
            raise DrivesimError("the network's layers do not fit together") from None

    def prepare(self) -> None:
        super().prepare()
        self._memory = np.zeros((self._units, self.size), np.float32)

    def choose(self, observations: np.ndarray, clocks: np.ndarray, new: np.ndarray) -> np.ndarray:
        seen = features.warp(np, self.readings(observations), self.knee)
        self._memory[:, new] = 0
        self._memory, logits = networks.respond(np, self.network, self._memory, seen)
        return softmax(np, logits)
