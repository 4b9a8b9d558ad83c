import numpy as np
import pytest
from helpers import PAPER, score, values

import drivesim
from drivesim.drivers.slqg import steering
from drivesim.drivers.slqg.optimal import Optimal
from drivesim.drivers.slqg.schedule import best_schedule


class Periodic(Optimal):
    def __init__(self, look, glance):
        super().__init__()
        self.cycle = look, glance

    def schedule(self, *_):
        return self.cycle


@pytest.mark.parametrize(
    ("driver", "eyes", "longest"), [("slqg-2017", PAPER, 2), ("slqg", {}, 4)], ids=["v0", "v2"]
)
def test_the_best_policy_alternates_and_beats_every_shortcut(driver, eyes, longest):
    agents = {
        **{name: name for name in ("lqg-optimal", driver, "lqg-road", "idle", "random")},
        "staring": Periodic(0, 1),
        "crashing": lambda seen: np.ones((len(seen), 2)),
    }
    result = drivesim.evaluate("lane-keeping", agents, episodes=300, **eyes)
    best, human, *worse = (values(result, name) for name in agents)
    assert 0.5 <= best["glance_median"] <= best["glance_p85"] <= longest
    returns = {name: values(result, name)["return"] for name in agents}
    # An ideal filter can steer by side vision alone, which the human model never dares.
    assert best["return"] > returns.pop("staring")
    assert best["return"] > returns.pop(driver) > max(returns[x] for x in list(returns)[1:])
    assert (best["score"], worse[0]["score"]) == (1, 0)
    assert human["score"] == pytest.approx(
        (human["return"] - worse[0]["return"]) / (best["return"] - worse[0]["return"])
    )


@pytest.mark.parametrize(("shift", "shortest"), [(0, 0), (3, 5)])
def test_the_schedule_and_its_value_hold_in_simulation(shift, shortest):
    wheel = steering.stationary(np, (0.2, 0.5, 0.5, 0.5, 0), np.array(25.0), 0.02)
    common = (
        25.0,
        (0.005, 0.0011),
        ((1.0, 0.00063), (1e12, 1e12)),
        tuple(wheel.feedback[:2]),
        float(wheel.stiffness),
    )
    eyes = (0, shift, max(shift + shortest, 1))
    look, glance, value = best_schedule(*common, (0.25, 0.25), eyes)
    baseline = best_schedule(*common, (0.0, 0.25), eyes)
    assert baseline[:2] == (1, 0)

    def per_step(*cycle):
        long = PAPER | {
            "gaze_shift": shift / 25,
            "shortest_look": shortest / 25,
            "speed": 25,
            "curvature": 0,
            "duration": 600,
            "episodes": 32,
            "reward": {"alive": 0, "departure": 0, "lateral_jerk": 0},
        }
        return score("lane-keeping", Periodic(*cycle), **long)["return"] / 15_000

    best = per_step(look, glance)
    assert best - per_step(1, 0) == pytest.approx(value - baseline[2], rel=0.01)
    assert all(
        best > per_step(*other)
        for other in ((look, glance + 8), (look, glance - 8), (look + 1, glance))
    )
