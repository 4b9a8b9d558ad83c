"""The baseline of Schmitt et al.: a lane keeper whose policy is a pair of regressions."""

import numpy as np

from drivesim.core import lateral
from drivesim.drivers.slqg.agent import HumanLaneKeeper, switch_table
from drivesim.drivers.slqg.glances import LONGEST_GLANCE
from drivesim.drivers.slqg.linear import Scene, Tables
from drivesim.drivers.slqg.steering import DT


class Regressed(HumanLaneKeeper):
    """Steers by a linear regression on its belief, and glances by a logistic one on time away."""

    kinds = ("slqg-regression",)

    def configure(self) -> None:
        super().configure()
        model = self.model
        self._gains = np.append(
            model.array("gains", 3 + len(lateral.PREVIEW_TIMES)), model.array("steering_sd")
        )
        self._gaze_odds = model.array("gaze_odds", 3, 3)

    def plan(self, scene: Scene) -> Tables:
        # The regression has no gain on the last wheel rate.
        gains = np.tile(np.insert(self._gains, 3, 0.0), (len(scene.speeds), 1))
        gains[:, 1] *= scene.speeds  # The regression is on the lateral speed.
        if self.deterministic:
            gains[:, -1] = 0
        leave, back, growth = self._gaze_odds[scene.situation.display - 1].T
        odds = np.vstack([leave, back + growth * np.arange(1, LONGEST_GLANCE)[:, None] * DT])
        shape = (1, 1, len(scene.speeds), len(scene.bends), 1, 1, 1)
        return Tables(gains[None, None], np.tile(switch_table(odds)[:, None], shape), 1)
