"""What the followers who learn probabilities over discrete actions share."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from drivesim.core.errors import DrivesimError
from drivesim.core.types import Floats, Records
from drivesim.core.wiring import Call
from drivesim.data.models import Model
from drivesim.drivers.following import mixture
from drivesim.drivers.following.follower import Follower


class MixtureFollower(Follower):
    """Gives probabilities to discrete actions, then takes their mean or draws from them."""

    model: Model

    def configure(self) -> None:
        model = self.model
        self.knee = float(model.array("knee")) if "knee" in model.parameters else None
        count = len(model.array("action_means", None))
        parts = [model.array(f"action_{name}", count) for name in mixture.Mixture._fields]
        if count == 0 or np.abs(parts[1]).max() > 20:
            raise DrivesimError("the actions are missing or have impossible widths")
        self.actions = mixture.Mixture(*(part.astype(np.float32) for part in parts))

    def wire_choice(self, signals: Floats, clocks: Records) -> Iterator[Call]:
        """The calls that write the probabilities `self.chances[rows, actions]`."""
        raise NotImplementedError

    def prepare(self) -> None:
        super().prepare()
        self.chances = self.remember(np.float32, (len(self.actions.means),))
        self._draws = self.remember(float, (2,))

    def wire_acceleration(self, signals: Floats, clocks: Records, wanted: Floats) -> Iterator[Call]:
        yield from self.wire_choice(signals, clocks)
        if self.deterministic:
            yield lambda: np.copyto(wanted, self.chances @ self.actions.means)
        else:
            means = self.model.array("action_means", None)
            table = mixture.distribution_table(means, self.model.array("action_log_sds", None))
            yield mixture.bind_draws(table, self.chances, self._draws, clocks, wanted)

    def inner_state(self, row: int) -> dict[str, Any]:
        return {"action_chances": self.chances[row].copy()}

    def legend(self) -> dict[str, Any]:
        return {"action_means": self.actions.means}
