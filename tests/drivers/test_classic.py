"""The classic followers against their published formulas."""

import numpy as np
import pytest
from helpers import FOLLOWING_V1, started

import drivesim


def idm(gap, speed, lead):
    wanted = 2 + max(0, 1.2 * speed + speed * (speed - lead) / (2 * (1.5 * 2) ** 0.5))
    return 1.5 * (1 - (speed / 38) ** 4 - (wanted / gap) ** 2)


def fvd(gap, speed, lead):
    return 0.3 * (np.clip((gap - 2) / 1.2, 0, 40) - speed) + 0.6 * (lead - speed)


def gipps(gap, speed, lead):
    """As published, with decelerations negative: the speed one reaction time ahead."""
    tau, b, b_lead = 0.8, -3, -3.5
    free = speed + 2.5 * 1.5 * tau * (1 - speed / 40) * (0.025 + speed / 40) ** 0.5
    safe = b * tau + (b**2 * tau**2 - b * (2 * (gap - 2) - speed * tau - lead**2 / b_lead)) ** 0.5
    return (min(free, safe) - speed) / tau


LAWS = {
    idm: {"desired_speed": 38, "time_headway": 1.2, "acceleration": 1.5, "deceleration": 2},
    fvd: {"time_headway": 1.2, "relaxation": 0.3, "matching": 0.6, "desired_speed": None},
    gipps: {"foresight": 0.8, "acceleration": 1.5, "deceleration": 3, "lead_deceleration": 3.5},
}
LAWS[gipps]["desired_speed"] = 40


def drive(name, options, **scene):
    """Gap, speed and the lead's speed before each step, and the acceleration that it asked for."""
    env = started(FOLLOWING_V1, **scene)
    driver, rows, done = drivesim.load_agent(name, env, **options), [], [False]
    seen = env.reset(seed=0)[0]
    while not any(done):
        (pedal,) = action = driver.act(seen)
        rows.append((seen[0], seen[3], seen[3] + seen[1], pedal * (4 if pedal > 0 else 9)))
        seen, _, *done, _ = env.step(action)
    return np.array(rows, float)


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("gap", [12, 90])
def test_each_step_is_the_formula(law, gap):
    options = LAWS[law] | {"standstill_gap": 2, "reaction_time": 0}
    rows = drive(law.__name__, options, lead=[[0, 15], [8, 25], [15, 3]], speed=15, gap=gap)
    expected = np.clip([law(*row[:3]) for row in rows], -9, 4)
    assert rows[:, 3] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("law", LAWS)
def test_a_reaction_time_delays_the_response_by_that_long(law):
    def onset(reaction_time):
        options = LAWS[law] | {"standstill_gap": 2, "reaction_time": reaction_time}
        steady, braking = (
            drive(
                law.__name__,
                options,
                lead=[[0, 20], [2, 20], [2.1, end]],
                speed=20,
                gap=26,
                duration=4,
            )
            for end in (20, 12)
        )
        return (np.abs(steady[:, 3] - braking[:, 3]) > 1e-4).argmax() / 10

    assert [onset(seconds) for seconds in (0, 0.5, 1.2)] == pytest.approx([2.1, 2.6, 3.3])


def braking_lead(deceleration):
    return {"lead": "brake", "brake_at": 1, "deceleration": deceleration, "speed": 30, "headway": 3}


@pytest.mark.parametrize("deceleration", [5, 7])
@pytest.mark.parametrize("reaction_time", [0.75, 1.2])
def test_r157_judges_reacts_and_reaches_its_limit_in_0_6_s(deceleration, reaction_time):
    options = {"reaction_time": reaction_time}
    asked = drive("r157", options, duration=4, **braking_lead(deceleration))[:, 3]
    since_lead_braked = (np.arange(len(asked)) + 0.5) / 10 - 1
    onset = 0.4 + reaction_time
    expected = np.interp(since_lead_braked, [onset, onset + 0.6], [0, -0.774 * 9.81])
    assert asked == pytest.approx(expected, abs=0.005)


def test_r157_ignores_a_lead_that_brakes_at_less_than_5():
    assert not drive("r157", {}, duration=4, **braking_lead(4.9))[:, 3].any()


@pytest.mark.parametrize("deceleration", [0.2, 7])
def test_jrc_cc_coasts_after_any_braking_and_brakes_0_75_s_later(deceleration):
    asked = drive("jrc-cc", {}, duration=3, **braking_lead(deceleration))[:, 3]
    since_lead_braked = (np.arange(len(asked)) + 0.5) / 10 - 1
    ramp = np.clip(0.4 + 12.65 * (since_lead_braked - 0.75), 0.4, 0.774 * 9.81)
    assert asked == pytest.approx(np.where(since_lead_braked > 0.1, -ramp, 0), abs=1e-3)


@pytest.mark.parametrize("name", ["r157", "jrc-cc"])
def test_a_reference_driver_heeds_the_time_to_collision_only_when_told_to(name):
    scene = {"lead": "constant", "speed": 20, "lead_speed": 10, "gap": 50.5, "duration": 4.5}
    assert not drive(name, {}, **scene)[:, 3].any()
    asked = drive(name, {"critical_ttc": 2, "judging_time": 0, "coasting": 0.4}, **scene)[:, 3]
    assert (asked < 0).argmax() == 31


@pytest.mark.parametrize(
    ("gap", "deceleration", "crashing"),
    [(12, 2, {"r157"}), (12, 6, {"r157"}), (40, 2, {"r157"}), (40, 6, set())],
)
def test_the_reference_drivers_differ_behind_euro_ncaps_braking_leads(gap, deceleration, crashing):
    scene = {"lead": "brake", "speed": 50 / 3.6, "brake_at": 0, "brake_to": 2 / 3.6, "gap": gap}
    result = drivesim.evaluate(
        "car-following", ["r157", "jrc-cc"], deceleration=deceleration, episodes=1, **scene
    )
    assert set(result.episodes.query("collided")["agent"]) == crashing


@pytest.mark.parametrize("name", ["idm", "fvd", "gipps"])
def test_the_shipped_values_regulate_the_gap(name):
    near, far = (
        drive(name, {}, lead="constant", speed=20, gap=gap, duration=200)[-1, 0]
        for gap in (10, 150)
    )
    assert far == pytest.approx(near, rel=0.03)
