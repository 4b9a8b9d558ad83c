import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solve_discrete_are

from drivesim.core import kalman
from drivesim.drivers.slqg import glances

DISTURBANCE = (0.005, 0.0011)
NOISES = [(1.0, 0.00063), (12.0, 0.022), (0.05, 0.3), (kalman.UNSEEN, kalman.UNSEEN)]


def matrix(covariance):
    return np.array([covariance[:2], covariance[1:]], float)


@given(
    st.lists(st.sampled_from(NOISES), min_size=1, max_size=12), st.floats(5, 40), st.integers(0, 99)
)
def test_the_filter_equals_conditioning_the_joint_gaussian(noises, speed, seed):
    steps, a = len(noises), np.array([[1, speed / 25], [0, 1]])
    readings = np.random.default_rng(seed).normal(0, (0.5, 0.005), (steps, 2))
    mean, covariance = (0.0, 0.0), (0.0, 0.0, 0.0)
    for reading, noise in zip(readings, noises, strict=True):
        covariance, gain = kalman.correct(
            kalman.predict(covariance, speed / 25, DISTURBANCE), noise
        )
        mean = kalman.blend(a @ mean, reading, gain)

    # Every state is a sum of the disturbances so far.
    power = np.linalg.matrix_power
    paths = np.block([[power(a, t - k) * (k <= t) for k in range(steps)] for t in range(steps)])
    joint = paths @ np.diag(np.tile(DISTURBANCE, steps) ** 2) @ paths.T
    seen = np.ravel(noises) < kalman.UNSEEN
    weights = np.linalg.solve(
        joint[np.ix_(seen, seen)] + np.diag(np.ravel(noises)[seen] ** 2), joint[seen, -2:]
    ).T
    assert mean == pytest.approx(weights @ readings.ravel()[seen], rel=1e-6, abs=1e-10)
    assert matrix(covariance) == pytest.approx(
        joint[-2:, -2:] - weights @ joint[seen, -2:], rel=1e-6, abs=1e-14
    )


@pytest.mark.parametrize("noise", NOISES[:3])
def test_the_settled_covariance_solves_the_riccati_equation(noise):
    sensors = np.diag(noise) ** 2
    before = solve_discrete_are(
        np.array([[1, 1], [0, 1]]).T, np.eye(2), np.diag(DISTURBANCE) ** 2, sensors
    )
    after = before - before @ np.linalg.solve(before + sensors, before)
    found = glances.on_road_covariance(np, np.array(25.0), DISTURBANCE, noise)
    assert matrix(found) == pytest.approx(after, rel=1e-6)


def test_a_perfect_sensor_on_a_known_state_stays_finite():
    covariance, gain = kalman.correct((0.0, 0.0, 0.0), (0.0, 0.0))
    assert np.isfinite([*covariance, *np.ravel(gain)]).all()
