"""A user's reward in place of the env's."""

from typing import Any

import numpy as np

from drivesim.core.errors import AgentError
from drivesim.core.types import Array, Flags, Records
from drivesim.core.user_code import FAILURES, ByValue, describe_failure, function_of


class OwnReward:
    """A function from a step's `info`, with the env's own `reward` in it, to a reward per row."""

    def __init__(self, given: Any) -> None:
        self.name, self.function = function_of(given, "reward")

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"function": ByValue(self.function)}

    def pay(self, cars: Records, info: dict[str, Array], driving: Flags) -> None:
        """Replace the last step's reward in the rows that were `driving`."""
        usual = cars["reward"].copy()
        try:
            own = np.broadcast_to(self.function(info | {"reward": usual.copy()}), len(cars))
            own = own.astype(float)[driving]
        except FAILURES as error:
            text = describe_failure(error)
            raise AgentError(f"your reward {self.name} failed: {text}") from error
        if not np.isfinite(own).all():
            raise AgentError(f"your reward {self.name} gave NaN or infinity")
        cars["total_reward"][driving] += own - usual[driving]
        cars["reward"][driving] = own
