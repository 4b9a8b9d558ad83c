import re
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from helpers import PAPER, score
from scipy import linalg, stats

import drivesim
from drivesim.core import lateral
from drivesim.data.models import Model
from drivesim.drivers.slqg import policy
from drivesim.fitting.job import Job
from drivesim.scenarios.lane_keeping.settings import LaneKeepingSettings

jax = pytest.importorskip("jax")

from drivesim.drivers.slqg.fit import experiment as paper  # noqa: E402
from drivesim.drivers.slqg.fit.likelihood import log_likelihoods  # noqa: E402
from drivesim.drivers.slqg.fit.pieces import cut_pieces  # noqa: E402
from drivesim.drivers.slqg.fit.search import Search, double_precision  # noqa: E402

REWARDS = {
    "offset": 0.6,
    "lateral_speed": 3,
    "wheel_angle": 40,
    "steering_rate": 20,
    "glance_utility": 0.25,
    "switch_cost": 3,
}
NOISE = {"R": [0.5, 0.0012], "H": [8, 0.012], "C": [15, 0.03], "N": None}
DRIVER = Model("slqg", REWARDS | {"sensor_noise": NOISE})
ROAD = LaneKeepingSettings.checked(PAPER)
CAR = policy.Conditions.of(ROAD)
EXTENSIONS = [1, 1, 1, 1]  # the terms that the paper's driver lacks, which the search ignores
TRUE_LOGS = np.log(
    [*REWARDS.values(), *EXTENSIONS, *NOISE["R"], *NOISE["H"], *NOISE["C"], 1e12, 1e12]
)


def search_of(steps, situations):
    return Search(CAR, situations, steps, extensions=False, tick=lambda _: None)


@pytest.fixture(autouse=True)
def in_64_bits():
    with double_precision():
        yield


@pytest.fixture(scope="module")
def hours():
    """Four simulated hours: three speeds and four conditions."""
    return paper.simulate_study([DRIVER], repeats=30, seed=1)


def test_the_joint_fit_recovers_the_driver(hours):
    model = drivesim.fit("slqg-2017", hours)
    truth = REWARDS | {f"{t}_heading_noise": NOISE[t][1] for t in "RHC"}
    truth |= {"steering_gain": 0.02, "offset_disturbance": 0.005, "heading_disturbance": 0.0011}
    for name, value in truth.items():
        row = model.fitted_with["estimates"][name]
        assert abs(row["value"] / value - 1) < 0.1 or row["low"] < value < row["high"], name
    assert {"C_offset_noise", "N_heading_noise"} <= set(model.fitted_with["unidentified"])
    assert not truth.keys() & set(model.fitted_with["unidentified"])
    fitted, true = (
        score("lane-keeping", agent, display="H", episodes=300, **PAPER)
        for agent in (model, DRIVER)
    )
    assert [fitted[n] for n in ("sdlp", "glance_median")] == pytest.approx(
        [true[n] for n in ("sdlp", "glance_median")], rel=0.08
    )


def test_pieces_of_a_long_drive_count_each_step_once_after_a_warm_up():
    drives = paper.simulate_study([DRIVER], repeats=1, seed=1, duration=130)
    steps, _, places = cut_pieces(drives, ROAD)
    counted = steps.offset.T[steps.steers.T]
    assert np.array_equal(counted, drives.columns["offset"].reshape(12, -1)[:, :-1].ravel())
    assert np.array_equal(steps.steers.argmax(axis=0), 750 * (places.starts > 0))


def test_the_steering_likelihood_is_the_joint_gaussian_of_the_actions(hours):
    """Actions are affine in the hidden sensor noise, which gives their covariance."""
    steps, situations, _ = cut_pieces(hours, ROAD)
    short = type(steps)(*(column[:40, 40:41] for column in steps))
    now = type(steps)(*(column[:, 0] for column in short))
    assert now.gaze.any()
    rewards = policy.Rewards(*REWARDS.values())
    conditions = CAR._replace(sensor_noise=np.exp(TRUE_LOGS[-8:]).reshape(4, 2))
    wheel = policy.stationary_policy(np, rewards, conditions, policy.Situation(now.speed[0], 1))[0]
    a, disturbance = np.array([[1, now.speed[0] / 25], [0, 1]]), np.diag(CAR.disturbance) ** 2

    def mean_actions(noise):
        mean, covariance, actions = np.array([now.offset[0], now.heading[0]]), np.zeros((2, 2)), []
        for t, sd in enumerate(conditions.sensor_noise[now.gaze]):
            gain = covariance @ np.linalg.inv(covariance + np.diag(sd**2))
            mean = mean + gain @ ([now.offset[t], now.heading[t]] + sd * noise[t] - mean)
            actions.append(
                wheel.feedback[:3] @ [*mean, now.wheel[t]] + wheel.preview @ now.previews[t]
            )
            mean = np.array(
                lateral.advance(
                    *mean, now.wheel[t], now.rate[t], now.speed[t], now.previews[t, 0], 0.02, 0.04
                )[:2]
            )
            covariance = a @ (covariance - gain @ covariance) @ a.T + disturbance
        return np.array(actions)

    centre = mean_actions(np.zeros((40, 2)))
    effects = np.array([mean_actions(unit.reshape(40, 2)) - centre for unit in np.eye(80)])
    expected = stats.multivariate_normal(
        centre, effects.T @ effects + np.eye(40) / (2 * wheel.stiffness)
    ).logpdf(now.rate)
    found = jax.jit(lambda: log_likelihoods(rewards, conditions, situations, short))()[0]
    assert float(found[0]) == pytest.approx(expected, rel=1e-9)


def test_the_gradient_matches_finite_differences_and_the_papers_feature_counts():
    """Eq. 22 to 24: with perfect sight, the slope is recorded minus expected features."""
    sharp = {"sensor_noise": NOISE | {"R": [1e-4, 1e-5]}}
    other = REWARDS | {
        "offset": 1.5,
        "lateral_speed": 6,
        "wheel_angle": 90,
        "steering_rate": 30,
        "glance_utility": 0.15,
        "switch_cost": 2.5,
    }
    straight = {"curvature": 0}
    recorded, modelled = (
        paper.simulate_study([Model("slqg", r | sharp)], 4, seed=2, duration=400, **straight)
        for r in (REWARDS, other)
    )
    logs = np.concatenate([np.log([*other.values(), *EXTENSIONS, 1e-4, 1e-5]), TRUE_LOGS[12:]])

    def features(data, tasks):
        c = {
            name: values[(data.columns["display"] > 0) == tasks]
            for name, values in data.columns.items()
        }
        squares = [
            c["offset"],
            c["speed"] * c["heading"],
            c["wheel_angle"],
            np.diff(c["wheel_angle"]).clip(-0.04, 0.04) * 25,
        ]
        return np.array(
            [
                *(-np.mean(x**2) for x in squares),
                np.mean(c["gaze"] > 0),
                -np.mean(np.diff(c["gaze"]) != 0),
            ]
        )

    steps, situations, _ = cut_pieces(recorded, ROAD)
    score_and_slope = search_of(steps, situations)._score_and_slope
    for tasks, which in ((False, slice(4)), (True, slice(4, 6))):
        part = steps._replace(
            steers=steps.steers & (steps.display == 0), chooses=steps.chooses & tasks
        )
        value, slope = score_and_slope(logs, part, 1.0)
        per_step = (slope[:6] / np.exp(logs[:6]) / (part.chooses if tasks else part.steers).sum())[
            which
        ]
        assert per_step == pytest.approx(
            (features(recorded, tasks) - features(modelled, tasks))[which], rel=0.15
        )
    for index in (0, 4, 13):
        nudged = score_and_slope(logs + 1e-6 * np.eye(len(logs))[index], part, 1.0)[0]
        assert float(nudged - value) / 1e-6 == pytest.approx(float(slope[index]), rel=1e-3)


def test_the_papers_experiment_scores_all_five_methods():
    experiment = paper.run_experiment(drivers=1, splits=1, samples=30, effort=0.5)
    kl = experiment.medians.loc["KL"]
    assert kl.loc["the paper's Table 1"].tolist() == [0.64, 0.55, 0.28, 0.27, 0.25]
    assert np.isfinite(experiment.medians.to_numpy()).all()
    assert kl.loc["stationary", 5] < 1
    assert experiment.medians.loc[("NLL", "stationary"), 5] < -6
    assert experiment.tests.shape == (10, 4)


def test_the_finite_horizon_fit_recovers_a_driver_who_plans_for_five_seconds():
    """The stationary likelihood misjudges this driver, who cares less as the end nears."""
    drives = paper.simulate_study([paper.FiniteHorizonSlqg(DRIVER)], 60, seed=1, duration=5)
    *_, joint = paper.fitted_agents(drives, paper.FINITE, Job(np.random.default_rng(0), 0.5))
    assert isinstance(joint, paper.FiniteHorizonSlqg)
    names = ("offset", "steering_rate", "glance_utility", "switch_cost")
    assert joint.model.values(names) == pytest.approx(DRIVER.values(names), rel=0.12)

    steps, situations, _ = cut_pieces(drives, ROAD, paper.SNIPPET)
    truth = search_of(steps, situations).unpack(TRUE_LOGS)
    finite, stationary = (
        np.sum(log_likelihoods(*truth, situations, steps, finite_horizon=is_finite), axis=1)
        for is_finite in (True, False)
    )
    assert (finite > stationary + 10).all()  # for the steering, and for the glances


@pytest.mark.parametrize("method", [1, 2])
def test_the_guessed_sensor_knows_the_lane_position_to_30_cm_at_80_kmh(hours, method):
    model = drivesim.fit("slqg-2017", hours.subset(range(0, 360, 15)), method=method, effort=0.05)
    noise = model.parameters["sensor_noise"]
    assert [noise[display] for display in "HCN"] == [None] * 3

    motion = np.array([[1, 80 / 3.6 / 25], [0, 1]])
    pushes, sensor = np.diag(model.parameters["disturbance"]) ** 2, np.diag(noise["R"]) ** 2
    predicted = linalg.solve_discrete_are(motion.T, np.eye(2), pushes, sensor)
    corrected = np.linalg.inv(np.linalg.inv(predicted) + np.linalg.inv(sensor))
    low, high = stats.norm.interval(0.96, scale=corrected[0, 0] ** 0.5)
    assert high - low == pytest.approx(0.3, rel=1e-4)


def test_regression_gives_a_model_that_drives(hours, tmp_path):
    drivesim.fit("slqg-2017", hours.subset(range(0, 360, 4)), tmp_path / "m.json", method=1)
    fitted, true = (
        score("lane-keeping", agent, episodes=200, **PAPER)
        for agent in (tmp_path / "m.json", DRIVER)
    )
    assert fitted["collision_rate"] == 0
    assert fitted["off_road_share"] == pytest.approx(true["off_road_share"], abs=0.05)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: {"speed": c["speed"] / 3}, "0 s of driving at 50 km/h"),
        (lambda c: {"wheel_angle": c["wheel_angle"] * 0}, "wheel never moves"),
        (lambda c: {"wheel_angle": -c["wheel_angle"]}, "left is positive"),
    ],
)
def test_unsuitable_data_is_explained(hours, change, message):
    with pytest.raises(drivesim.DrivesimError, match=message):
        drivesim.fit("slqg", replace(hours, columns=hours.columns | change(hours.columns)))


def test_the_later_terms_are_recovered_from_four_hours_in_several_lanes(tmp_path):
    later = {"smoothness": 60, "room_exponent": 1.0, "watchfulness": 0.45, "caution": 2.5}
    first = dict(zip(REWARDS, (0.7, 0.5, 5, 16, 0.5, 3), strict=True))
    driver, files = Model("slqg", first | later | {"sensor_noise": {}}), []
    for seed, (width, display) in enumerate(product((2.75, 3.25, 3.75), (None, *"HCN"))):
        files.append(tmp_path / f"{seed}.parquet")
        scene = {"lane_width": width, "display": display, "episodes": 30, "seed": seed}
        drivesim.evaluate("lane-keeping", driver, trajectories=files[-1], **scene)
    model = drivesim.fit("slqg", files)
    for name, value in later.items():
        row = model.fitted_with["estimates"][name]
        assert abs(row["value"] / value - 1) < 0.15 or row["low"] < value < row["high"], row
    assert not later.keys() & set(model.fitted_with["unidentified"])
    # Only how badly the lane is seen from a far display may stay open.
    assert all(
        re.search(r"cannot determine \w+_noise\.$", x) for x in model.fitted_with["warnings"]
    )
