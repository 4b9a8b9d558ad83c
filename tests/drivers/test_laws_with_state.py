"""Driver functions that remember."""

import math

import gymnasium as gym
import numpy as np
import pytest
from helpers import FOLLOWING_V2, simulate

import drivesim
from drivesim import DrivesimError


@drivesim.driver(
    on_speed=(0.1, 1.5), lag=(0.2, 4), state={"felt": lambda relative_speed: relative_speed}
)
def sluggish(gap, relative_speed, speed, felt, dt, on_speed=0.5, lag=1.0):
    felt = felt + dt / lag * (relative_speed - felt)
    return 0.05 * (gap - 3 - 1.5 * speed) + on_speed * felt, felt


def counting_plainly(gap, count):
    return 0.1 * count + 0 * gap, count + 1


def counting_with_a_branch(gap, count):
    return (0.1 * count if math.isfinite(gap) else 0.0), count + 1


def counting_in_place(gap, count):
    count += 1
    return float(f"{0.1 * (count - 1)}"), count  # Numba cannot compile this.


@pytest.mark.parametrize("function", [counting_plainly, counting_with_a_branch, counting_in_place])
def test_the_state_is_kept_from_step_to_step_and_starts_afresh_in_each_episode(function):
    envs = gym.make_vec(
        FOLLOWING_V2, 5, autoreset_mode="same-step", lead="constant", duration=[0.3, 0.5]
    )
    driver = drivesim.load_agent(drivesim.driver(state={"count": 2})(function), envs)
    observations = envs.reset(seed=0)[0]
    for _ in range(20):
        expected = 0.1 * (2 + envs.unwrapped.clocks["step"])
        observations, *_, truncated, info = envs.step(driver.act(observations))
        assert info["acceleration"][~truncated] == pytest.approx(expected[~truncated], abs=1e-6)


def test_a_first_value_follows_from_what_the_driver_first_sees():
    env = gym.make(FOLLOWING_V2, lead="constant", speed=20, lead_speed=22, gap=33)
    driver = drivesim.load_agent(sluggish, env)
    assert env.step(driver.act(env.reset(seed=0)[0]))[4]["acceleration"] == pytest.approx(0.5 * 2)


def test_a_fit_recovers_the_time_constant_of_the_memory_for_all_and_for_each(tmp_path):
    tables = []
    for name, lag in (("quick", 0.6), ("slow", 2.0)):
        keywords = {"episodes": 12, "seed": len(tables), "driver": {"lag": lag, "on_speed": 0.8}}
        table = simulate(tmp_path / "drive.csv", "car-following", sluggish, **keywords)[1]
        tables.append(table.assign(driver=name, episode=name + table["episode"].astype(str)))
    # A window that began mid-drive would not know the driver's memory, so the drives are cut short.
    tables = [table.query("time <= 15") for table in tables]
    pooled = drivesim.fit(sluggish, tables[1]).parameters
    assert (pooled["lag"], pooled["on_speed"]) == pytest.approx((2.0, 0.8), rel=0.05)
    each = drivesim.fit(sluggish, tables, per_driver=True).drivers
    assert each["lag"].tolist() == pytest.approx([0.6, 2.0], rel=0.25)


def test_it_travels_to_other_processes():
    here, there = (
        drivesim.evaluate("car-following", sluggish, episodes=2100, duration=2, workers=workers)
        for workers in (1, 2)
    )
    assert np.array_equal(here.episodes["return"], there.episodes["return"])


def test_a_function_that_forgets_to_return_its_state_is_told_so():
    forgetful = drivesim.driver(state={"felt": 0})(lambda gap, felt: 0.01 * gap)
    for episodes in (1, 2, 20):
        with pytest.raises(DrivesimError, match="must return its control, the new felt"):
            drivesim.evaluate("car-following", forgetful, episodes=episodes)


def test_a_class_is_pointed_to_the_state(following_file):
    class Adapting(drivesim.Agent):
        pass

    with pytest.raises(DrivesimError, match=r"driver\(state="):
        drivesim.fit(Adapting, following_file)
    with pytest.raises(DrivesimError, match=r"driver\(state="):
        drivesim.driver(Adapting)


def test_a_state_that_is_no_number_or_hides_an_input_is_refused():
    lost = drivesim.driver(state={"felt": 0})(lambda gap, felt: (0.0 * gap, felt * np.nan))
    with pytest.raises(DrivesimError, match="state felt became None, NaN"):
        drivesim.evaluate("car-following", lost, episodes=3)
    with pytest.raises(DrivesimError, match="sees speed, so give that state another name"):
        drivesim.driver(state={"speed": 0})(lambda gap, speed: (0.0, speed))
