import gymnasium as gym
import numpy as np
import pytest
from helpers import (
    DRIVING_V1,
    FOLLOWING,
    FOLLOWING_V2,
    INSTANT,
    LANE,
    LANE_V2,
    PAPER,
    following_table,
    score,
    values,
)

import drivesim
from drivesim.drivers.registry import drivers

LEARNED = ["aida", "aida-map", "bc-mlp", "bc-rnn"]


def test_idm_settles_at_its_equilibrium_gap():
    env = gym.make(FOLLOWING, lead="constant", speed=20, gap=60, duration=300)
    observation, _ = env.reset(seed=0)
    agent = drivesim.load_agent("idm", env, desired_speed=40, time_headway=1.5, standstill_gap=2)
    for _ in range(3000):
        observation = env.step(agent.act(observation))[0]
    assert observation[0] == pytest.approx(32 / np.sqrt(1 - 0.5**4), rel=1e-3)


@pytest.mark.parametrize(
    ("env_id", "name"), [(LANE, "slqg"), *((FOLLOWING, name) for name in [*LEARNED, "idm"])]
)
def test_a_wild_outlier_leaves_the_agent_finite(env_id, name):
    env = gym.make(env_id)
    observation, _ = env.reset(seed=0)
    agent = drivesim.load_agent(name, env)
    for step in range(10):
        observation[:2] += 2000 * (step == 3)
        action = agent.act(observation)
        assert all(np.isfinite(x).all() for x in (action, *agent.inner_state(0).values()))
        observation = env.step(action)[0]


@pytest.mark.parametrize("name", ["aida", "bc-rnn", "slqg-population", "slqg+aida"])
def test_a_plain_vector_loop_gives_the_episodes_of_evaluate_across_autoresets(name):
    env_id, scenario = {
        "slqg-population": (LANE_V2, "lane-keeping"),
        "slqg+aida": (DRIVING_V1, "driving"),
    }.get(name, (FOLLOWING_V2, "car-following"))
    env = gym.make_vec(env_id, 1, duration=5)
    observations, _ = env.reset(seed=9, options={"episode": 0})
    agent, returns = drivesim.load_agent(name, env), [0.0]
    while len(returns) < 4:
        observations, reward, terminated, truncated, _ = env.step(agent.act(observations))
        returns[-1] += reward[0]
        returns += [0.0] * int(terminated[0] or truncated[0])
    expected = drivesim.evaluate(scenario, name, episodes=3, seed=9, duration=5).episodes["return"]
    assert returns[:3] == pytest.approx(expected.tolist(), rel=1e-4)


def test_aida_rarely_collides_in_traffic():
    found = score("car-following", "aida", episodes=3000, seed=1)
    assert found["collision_rate"] <= 0.001
    assert 1 < found["time_headway"] < 3


def test_shortcuts_earn_less_than_the_reference_drivers():
    shortcuts = {
        "parking": lambda seen: -np.ones((len(seen), 1)),
        "ramming": lambda seen: np.ones((len(seen), 1)),
        "hanging back": lambda seen: 0.02 * (seen[:, 0] - 6 * seen[:, 3] - 20) + 0.2 * seen[:, 1],
    }
    result = drivesim.evaluate(
        "car-following", shortcuts | {"aida": "aida", "idm": "idm"}, episodes=300
    )
    earned = {name: values(result, name)["return"] for name in result.records}
    assert max(earned[name] for name in shortcuts) < min(earned["aida"], earned["idm"])


def test_an_aida_on_readings_ignores_stale_ones_while_its_eyes_are_away():
    env = gym.make(FOLLOWING, display="N", glances=5, first_glance=0.5)
    observation, _ = env.reset(seed=0)
    honest, misled = (drivesim.load_agent("aida-map", env, desired_speed=None) for _ in range(2))
    for _ in range(20):
        action = honest.act(observation)
        observation[:3] *= 1 if observation[4] else 3
        assert misled.act(observation) == pytest.approx(action, abs=1e-3)
        observation = env.step(action)[0]
    assert not observation[4]


@pytest.mark.parametrize("display", "HCN")
def test_the_stored_habits_are_the_glances_of_the_papers_driver(display):
    common = {"display": display, "episodes": 1500, "duration": 40}
    lane = score("lane-keeping", "slqg-2017", speed=80 / 3.6, **PAPER, **common)
    following = score("car-following", "idle", glances="slqg", lead="constant", **INSTANT, **common)
    assert following["glance_p85"] == pytest.approx(lane["glance_p85"], rel=0.05)
    assert following["glance_median"] == pytest.approx(lane["glance_median"], abs=0.1)
    assert following["off_road_share"] == pytest.approx(lane["off_road_share"], abs=0.03)


@pytest.mark.parametrize(
    ("site", "agent", "deterministic", "most"),
    [
        ("i80", "aida", True, 1.45),
        ("i80", "aida", False, 1.65),
        ("asta", "aida", True, 1.8),
        ("asta", "aida", False, 2.0),
        ("i80", "aida-map", True, 2.1),
        ("i80", "idm", True, 2.0),
    ],
)
def test_shipped_models_on_real_drivers(data, site, agent, deterministic, most):
    result = drivesim.evaluate(
        "car-following",
        agent,
        data=data / f"car-following/{site}-test.csv",
        deterministic=deterministic,
    )
    assert result.report["episodes"] == {"i80": 276, "asta": 96}[site]
    assert values(result)["ade_iqm"] <= most
    if agent == "aida":
        assert values(result)["collision_rate"] == 0
        assert values(result)["jerk_sd"] <= 1.5


def test_glances_alone_do_not_make_aida_brake():
    watching, glancing = (
        values(drivesim.evaluate("car-following", "aida", display=x, episodes=300))
        for x in (None, "N")
    )
    assert glancing["peak_deceleration"] < 1.3 * watching["peak_deceleration"]


def test_the_population_starts_at_the_gap_that_it_finds_and_then_takes_up_its_own():
    steady = {"lead": "constant", "speed": 20, "gap": 30, "episodes": 300}
    early, late = (
        drivesim.evaluate("car-following", duration=seconds, **steady).episodes
        for seconds in (5, 200)
    )
    assert early["min_gap"].min() > 0.85 * 30
    assert 0.2 < np.log(late["time_headway"]).std() < 0.4
    assert late["time_headway"].median() == pytest.approx(1.3, rel=0.15)


@pytest.mark.parametrize(
    ("scenario", "agent"), [("car-following", "aida-population"), ("driving", None)]
)
@pytest.mark.parametrize("headway", [0.9, 3])
def test_the_setting_headway_gives_every_driver_that_preference(scenario, agent, headway):
    steady = {"lead": "constant", "speed": 20, "headway": headway, "display": None}
    kept = drivesim.evaluate(scenario, agent, duration=120, episodes=20, **steady).episodes
    assert kept["time_headway"].median() == pytest.approx(headway, rel=0.2)
    assert kept["time_headway"].std() < 0.05 * headway


FOLLOWERS = [name for name, driver in drivers().items() if driver.agent.scenario == "car-following"]


@pytest.mark.parametrize("name", FOLLOWERS)
@pytest.mark.parametrize("desired_speed", [14, 30])
def test_every_follower_holds_its_desired_speed_when_the_lead_pulls_away(name, desired_speed):
    envs = gym.make_vec(FOLLOWING_V2, 4, lead=[[0, 20], [20, 50]], duration=150)
    driver = drivesim.load_agent(name, envs, desired_speed=desired_speed)
    observations, fastest = envs.reset(seed=0)[0], 0
    for _ in range(1500):
        observations = envs.step(driver.act(observations))[0]
        fastest = max(fastest, observations[:, 3].max())
    assert observations[:, 3] == pytest.approx(desired_speed, rel=0.01)
    assert fastest < max(20, desired_speed) + 0.5


def test_in_real_near_crashes_the_population_brakes_as_hard_as_people_and_no_sooner(data):
    events = data / "car-following/near-crash-train.csv"
    run = drivesim.evaluate(
        "car-following", ["aida-population", "recorded"], data=events, warm_up=2, episodes=470
    )
    own, people = run.columns["aida-population"], run.columns["recorded"]
    assert np.median(own["peak_deceleration"]) == pytest.approx(
        np.median(people["peak_deceleration"]), abs=0.5
    )
    assert np.nanmedian(own["hard_braking_at"] - people["hard_braking_at"]) > -1e-6


def test_a_driver_with_weaker_brakes_starts_braking_sooner():
    stop = {"lead": "brake", "speed": 22, "headway": 1.5, "deceleration": 6, "brake_at": 1}
    wary, unwary = (
        score(
            "car-following",
            "aida",
            driver={"braking_limit": 5, "wariness": x},
            episodes=100,
            **stop,
        )
        for x in (0.5, 0)
    )
    assert wary["time_to_brake"] < unwary["time_to_brake"]
    assert wary["collision_rate"] < unwary["collision_rate"]


@pytest.mark.parametrize(("deceleration", "most"), [(1, 2.5), (2, 4.2)])
def test_aida_makes_no_emergency_stop_behind_a_gentle_one(deceleration, most):
    stop = {"lead": "brake", "speed": 20, "headway": 1.5, "deceleration": deceleration}
    assert score("car-following", "aida", episodes=100, **stop)["peak_deceleration"] < most


def test_leaving_out_negligible_weights_hardly_changes_a_drive():
    sparse, full = (
        drivesim.evaluate("car-following", agent, episodes=50).episodes["time_headway"]
        for agent in ("aida", drivesim.load_agent("aida", negligible=0))
    )
    assert sparse.to_numpy() == pytest.approx(full.to_numpy(), rel=0.01)


@pytest.mark.parametrize("display", "HN")
def test_a_glance_does_not_make_the_reference_driver_see_hard_braking(display):
    slowing = {"lead": [[0, 20], [10, 17]], "gap": 100, "duration": 10, "glances": 2}
    result = drivesim.evaluate("car-following", "r157", display=display, episodes=20, **slowing)
    assert result.episodes["peak_deceleration"].max() == 0


def test_noise_on_the_road_needs_no_display():
    env = gym.make(FOLLOWING_V2, lead="constant", gap=40, sensor_noise={"R": (0.1, 0)})
    env.reset(seed=0)
    gaps = [env.step([0])[0][0] for _ in range(250)]
    assert np.log(gaps).std() == pytest.approx(0.1, rel=0.2)


def test_a_subclass_of_agent_moves_its_own_eyes():
    class Staring(drivesim.Agent):
        def decide(self, observations, clocks):
            return np.tile([0.0, 1.0], (self.size, 1))

    found = score("car-following", Staring(), display="N", lead="constant", episodes=5)
    assert found["off_road_share"] == 1


@pytest.mark.parametrize("name", ["aida", "fvd", "bc-mlp"])
def test_a_stand_in_for_a_fast_person_is_held_back_only_by_a_speed_that_is_set(name):
    fast = following_table(15).assign(gap=50.0, speed=38.0, lead_speed=38.0)
    usual, unlimited, limited = (
        score("car-following", name, data=fast, deterministic=True, driver=driver)["ade_iqm"]
        for driver in ({}, {"desired_speed": None}, {"desired_speed": 30})
    )
    assert usual == unlimited < limited
