"""The baseline of Schmitt et al.: a lane keeper whose policy is a pair of regressions."""

from typing import Any

import numpy as np

from drivesim.agents.linear import Tables
from drivesim.agents.slqg import HumanLaneKeeper, switch_table
from drivesim.core import lateral
from drivesim.core.glances import LONGEST_GLANCE
from drivesim.models import Model


class Regressed(HumanLaneKeeper):
    def __init__(self, model: Model, **options: Any) -> None:
        super().__init__(model, **options)
        self._gains = np.append(
            model.array("gains", 3 + len(lateral.PREVIEW_TIMES)), model.array("steering_sd")
        )
        self._gaze_odds = model.array("gaze_odds", 3, 3)

    def plan(self) -> Tables:
        gains = np.tile(self._gains, (len(self.speeds), 1))
        gains[:, 1] *= self.speeds  # the regression is on lateral speed
        gains[:, -1] *= not self.deterministic
        leave, back, growth = self._gaze_odds[self.displays - 1].T
        odds = np.vstack(
            [leave, back + growth * np.arange(1, LONGEST_GLANCE)[:, None] * lateral.DT]
        )
        return Tables(
            gains[None, None], np.tile(switch_table(odds), (1, 1, len(self.speeds), 1, 1, 1))
        )
