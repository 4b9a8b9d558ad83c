"""Every declared setting changes some episode, and is refused where it cannot."""

from contextlib import suppress
from functools import cache
from typing import Literal, get_args, get_origin

import gymnasium as gym
import numpy as np
import pytest
from helpers import DRIVING_V1, FOLLOWING_V2, LANE_V2, finish

import drivesim
from drivesim import DrivesimError
from drivesim.drivers.registry import drivers
from drivesim.sim.scenario import scenario_named

IDS = {"lane-keeping": LANE_V2, "car-following": FOLLOWING_V2, "driving": DRIVING_V1}
IMPOSED = {"display": "C", "glances": 1.5}
LANE_CONTEXTS = [
    {"display": None},
    {"display": "H"},
    IMPOSED | {"assist": "ldw", "curvature": 0.004, "observe": "state"},
    {"assist": "lka", "speed": 17, "shoulder": 0, "observe": "pixels"},
]
LEAD_CONTEXTS = [
    {"display": None},
    {"display": "H", "lead": "brake"},
    IMPOSED | {"assist": "fcw", "lead": "conflict"},
    {"assist": "aeb", "lead": "brake", "observe": "pixels"},
]
CONTEXTS = {
    "lane-keeping": LANE_CONTEXTS,
    "car-following": LEAD_CONTEXTS,
    "driving": LANE_CONTEXTS + LEAD_CONTEXTS[1:],
}

# A setting that is a number or a choice needs no entry here.
OTHER_VALUES = {
    "eccentricity": {"H": 40},
    "glances": 0.7,
    "image_size": 40,
    "assist": lambda sensors, controls: (True, {}),
    "sensor_noise": {"H": (0.3, 0.5)},
    "lead_noise": {"H": (0.3, 0.5)},
    "own_reward": lambda info: 2 * info["reward"],
    "speed": 12,
    "curvature": 0.002,
    "disturbance": (0.01, 0.002),
    "lead": "stop-and-go",
    "brake_at": 0.5,
    "duration": 3,
    "actions": "discrete",
    "shoulder": 0.3,
    "aeb_speed": 20,
    "first_glance": 0.05,
    "task_time": 0.5,
    "road_look": 0.3,
    "reward_floor": 0.5,
    "calm_below": 40,
    "failure_at": 0.5,
    "dms_speed": 30,
    "dms_window": 5,
    "dms_stop": 10,
    "tracker_noise": 20,
    "acc_speed": 10,
    "lcc_limit": 0.5,
    "fcw_distracted_ttc": 6,
}
NOT_OF_AN_ENV = {"data", "warm_up", "window_seed", "after_task", "drawn", "lead_profiles"}
NOT_OF_AN_ENV |= {"mass", "lead_mass", "injury_curves", "conflicts_per_million_km"}


def other_value(key, field):
    """A valid value that is far from the default, worked out from the declaration."""
    if key in OTHER_VALUES:
        return OTHER_VALUES[key]
    for kind in (field.annotation, *get_args(field.annotation)):
        if get_origin(kind) is Literal:
            return next(value for value in get_args(kind) if value != field.default)
    limits = [limit.le for limit in field.metadata if hasattr(limit, "le")]
    if not field.default:
        return min([1.7, *(limit / 2 for limit in limits)])
    return min([1.8 * field.default, *limits])


def settings_type(scenario):
    return scenario_named(scenario).simulation.settings_type


def changes(scenario):
    """For each declared setting and each weight of the reward, the keyword that changes it."""
    fields = settings_type(scenario).model_fields
    found = {
        key: {key: other_value(key, field)}
        for key, field in fields.items()
        if key not in (*NOT_OF_AN_ENV, "reward")
    }
    for term, weight in fields["reward"].default:
        found[f"reward.{term}"] = {"reward": {term: 3 * weight}}
    return found


def outcome(scenario, settings):
    """All that careless drivers see, earn and cause in some short episodes."""
    envs = gym.make_vec(IDS[scenario], 48, **{"duration": 10} | settings)
    form, rng = envs.unwrapped.settings.action_form, np.random.default_rng(0)
    seen = [envs.reset(seed=0)[0]]
    pedal = rng.uniform(-0.1, 0.5, (48, 1))
    for step in range(10 * envs.unwrapped.settings.rate):
        if step % 4 == 0:
            gaze = rng.choice([-1, 1], 48, p=(0.3, 0.7))
        controls = rng.normal(0, 0.05, (48, form.width))
        controls[:4] += 0.5  # These cars reach a barrier whatever helps them.
        if "pedal" in form.names:
            controls[:, [form.names.index("pedal")]] = pedal
        if form.width > len(form.names):
            controls[:, -1] = gaze
        observations, rewards, *_ = envs.step(form.of_box(controls, 1))
        seen += [observations[:4] if observations.ndim > 2 else observations, rewards]
        seen.append(envs.unwrapped.clocks["alerted"].copy())  # Modelled drivers obey this.
    return b"".join(part.tobytes() for part in seen)


@cache
def usual_outcome(scenario, number):
    return outcome(scenario, CONTEXTS[scenario][number])


STARING = {"agents": "slqg+idm", "glances": 40, "first_glance": 0, "warning_response": 10}
MONITORED = STARING | {"assist": "l2+dms", "lead": "constant", "speed": 25, "duration": 20}
FAILING = {"agents": "slqg+idm", "assist": "l2", "lead": "brake", "brake_at": 2, "speed": 25}
SYSTEM_CONTEXTS = [
    FAILING,
    FAILING | {"failure": "silent", "curvature": 0.004},
    FAILING | {"failure": "request", "agents": "idle", "lead": "constant", "brake_at": None},
    FAILING | {"assist": "fcw+lockout", "deceleration": 9, "headway": 0.8, "glances": 3},
    MONITORED | {"dms_rule": "ncap", "glances": 2, "road_look": 1, "warning_response": 0.4},
    MONITORED | {"dms_rule": "addw", "speed": 8},
    MONITORED | {"dms_rule": "addw", "speed": 15},
    MONITORED | {"dms_rule": "r171", "agents": "idle", "duration": 30},
]


def modelled(context):
    """All that the drivers of a few episodes see."""
    keywords = {"duration": 14} | {key: x for key, x in context.items() if x is not None}
    settings = {key: x for key, x in keywords.items() if key != "agents"}
    envs = gym.make_vec(DRIVING_V1, 6, **settings)
    driver, observations = drivesim.load_agent(keywords["agents"], envs), envs.reset(seed=0)[0]
    seen = []
    for _ in range(25 * keywords["duration"]):
        seen.append(observations := envs.step(driver.act(observations))[0])
    return np.array(seen).tobytes()


@cache
def usual_modelled(number):
    return modelled(SYSTEM_CONTEXTS[number])


@cache
def acts_on_modelled_drivers(key):
    """Whether a setting of automation or monitoring changes a drive in a context that takes it."""
    for number, context in enumerate(SYSTEM_CONTEXTS):
        with suppress(DrivesimError):
            if modelled(context | changes("driving")[key]) != usual_modelled(number):
                return True
    return False


@pytest.mark.parametrize(
    ("scenario", "key"), [(scenario, key) for scenario in IDS for key in changes(scenario)]
)
def test_a_setting_acts_wherever_it_is_accepted(scenario, key):
    change, accepted = changes(scenario)[key], 0
    for number, context in enumerate([] if key == "warning_urgency" else CONTEXTS[scenario]):
        if change.items() <= context.items():
            continue
        if key == "senses" and context.get("observe") == "state":
            continue  # A value that an older id has is accepted everywhere.
        try:
            changed = outcome(scenario, context | change)
        except DrivesimError:
            continue
        accepted += 1
        assert changed != usual_outcome(scenario, number), f"it changes nothing in {context}"
    # The systems are the same in all scenarios, so `driving` stands for the others.
    assert accepted or acts_on_modelled_drivers(key)


def driver_settings():
    for name in ("slqg", "slqg-population", "aida", "aida-population", "aida-map", "idm", "fvd"):
        yield from ((name, key) for key in drivers()[name].build().option_names)


def returns(scenario, name, settings, options):
    run = drivesim.evaluate(scenario, name, episodes=24, duration=12, driver=options, **settings)
    return run.episodes["return"].tolist()


@pytest.mark.parametrize(("name", "key"), sorted(driver_settings()))
def test_a_drivers_setting_acts_wherever_it_is_accepted(name, key):
    agent = drivers()[name].build()
    field, usual = agent.options_type.model_fields[key], getattr(agent.options, key)
    if isinstance(usual, str):
        value = next(one for one in get_args(field.annotation) if one != usual)
    else:
        value = {"negligible": 1e-3, "braking_limit": 2, "horizon": 2}.get(key)
        value = value or (usual * 0.6 if usual else 0.9)
    if agent.scenario == "lane-keeping":
        contexts = [{"display": None}, {"lane_width": 2.4}]
    else:
        stop = {"lead": "brake", "deceleration": 8, "brake_at": 6, "speed": 25}
        contexts = [stop | {"headway": 1.0}, stop | {"display": "N", "sensor_noise": {"N": None}}]
    for settings in contexts:
        try:
            changed = returns(agent.scenario, name, settings, {key: value})
        except DrivesimError as error:
            assert f"driver.{key} needs" in str(error)  # noqa: PT017
        else:
            assert changed != returns(agent.scenario, name, settings, {}), settings


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"display": "N", "road_look": 2}, "road_look needs imposed glances"),
        ({"display": "N", "first_glance": 0}, "first_glance needs imposed glances"),
        ({"assist": "fcw", "aeb_ttc": 2}, "aeb_ttc needs assist=aeb"),
        ({"lead": "brake", "conflict_share": 0.1}, "conflict_share needs lead=traffic"),
        ({"eccentricity": {"N": 50}}, "eccentricity.N needs a display"),
        ({"display": "C", "eccentricity": {"N": 50}}, "eccentricity.N needs display=N"),
        ({"after_task": 5, "display": "N"}, "after_task needs a task_time"),
        ({"fcw_ttc": 2.4}, "fcw_ttc needs assist=fcw"),
    ],
)
def test_a_refusal_names_what_the_setting_needs(settings, message):
    with pytest.raises(DrivesimError, match=message):
        gym.make(FOLLOWING_V2, **settings)
    with pytest.raises(DrivesimError, match=message):
        drivesim.evaluate("car-following", "idm", **settings)


def test_in_a_sweep_or_a_list_a_setting_need_only_act_somewhere():
    task = {"glances": 2, "episodes": 6, "duration": 10}
    swept = drivesim.sweep("car-following", "idm", {"display": [None, "N"]}, **task)
    assert swept.summary.query("metric == 'glance_median'")["value"].dropna().tolist() == [2]
    gym.make(FOLLOWING_V2, lead=["brake", "traffic"], deceleration=5, conflict_share=0.1)
    with pytest.raises(DrivesimError, match="aeb_ttc needs assist=aeb"):
        drivesim.sweep("car-following", "idm", {"aeb_ttc": [1, 2]}, episodes=6)


def test_a_form_that_no_agent_takes_is_refused():
    with pytest.raises(DrivesimError, match="actions needs an agent of your own"):
        drivesim.evaluate("car-following", "idm", actions="discrete")


@pytest.mark.parametrize("limit", [50, 1000])
def test_max_episode_steps_sets_the_length_of_an_episode(limit):
    env = gym.make(FOLLOWING_V2, lead="constant", max_episode_steps=limit)
    env.reset(seed=0)
    assert len(finish(env, [0])) == limit
    envs = gym.make_vec(FOLLOWING_V2, 2, lead="constant", max_episode_steps=limit)
    envs.reset(seed=0)
    truncated = [envs.step(np.zeros((2, 1)))[3].all() for _ in range(limit)]
    assert np.flatnonzero(truncated).tolist() == [limit - 1]


def test_max_episode_steps_beyond_a_duration_is_refused():
    with pytest.raises(DrivesimError, match="set only one"):
        gym.make(FOLLOWING_V2, duration=5, max_episode_steps=1000)


@pytest.mark.parametrize(
    ("settings", "need"), [({"glances": 2}, "glances=agent"), ({"display": None}, "a display")]
)
def test_a_part_of_a_joined_driver_says_what_its_setting_needs(settings, need):
    with pytest.raises(DrivesimError, match=f"driver.switch_cost needs {need}"):
        drivesim.evaluate("driving", "slqg+idm", driver={"switch_cost": 30}, **settings)


def test_a_systems_settings_are_refused_beside_an_own_one_that_cannot_read_them():
    gym.make(FOLLOWING_V2, assist=lambda sensors, controls, settings: (False, {}), aeb_ttc=2)
    with pytest.raises(DrivesimError, match="aeb_ttc needs assist=aeb"):
        gym.make(FOLLOWING_V2, assist=lambda sensors, controls: (False, {}), aeb_ttc=2)
