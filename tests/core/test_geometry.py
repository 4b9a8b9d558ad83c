import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from drivesim.core import lateral, longitudinal


@given(st.tuples(*[st.floats(-1, 1)] * 4), st.floats(0, 60), st.floats(-0.01, 0.01))
def test_the_lateral_step_solves_its_differential_equation(start, speed, curvature):
    *state, rate = start

    def slope(_, x):
        return speed * x[1], speed * (0.02 * x[2] - curvature), rate

    exact = solve_ivp(slope, (0, 0.04), state, rtol=1e-12, atol=1e-13).y[:, -1]
    assert lateral.advance(*state, rate, speed, curvature, 0.02, 0.04) == pytest.approx(
        exact, abs=1e-9
    )


@given(st.floats(-5, 5), st.floats(-3, 3))
def test_barrier_contact_agrees_with_the_four_corners(offset, heading):
    reach = max(
        abs(offset + along * math.sin(heading) + across * math.cos(heading))
        for along in (-2.25, 2.25)
        for across in (-0.9, 0.9)
    )
    if abs(reach - 4.3) > 1e-9:
        assert lateral.touches_barrier(offset, heading, 1.8, 4.3) == (reach > 4.3)


@given(st.floats(0.001, 5), st.floats(-30, 5), st.floats(-15, 15))
def test_first_contact_is_the_first_root(gap, rate, acceleration):
    times = np.linspace(0, 1, 100_001)
    gaps = gap + rate * times + acceleration * times**2 / 2
    found = longitudinal.first_contact(gap, rate, acceleration, 1.0)
    if gaps.min() < -1e-7:
        assert found == pytest.approx(times[(gaps <= 0).argmax()], abs=2e-5)
    elif gaps.min() > 1e-7:
        assert found == math.inf


def test_time_to_line_takes_the_side_that_the_curve_reaches():
    assert lateral.time_to_line(0.5, 0.2, 0.0, 0.9, 60) == pytest.approx(2.0)
    assert lateral.time_to_line(0.0, 0.0, -0.2, 0.9, 60) == pytest.approx(3.0)
    assert lateral.time_to_line(0.0, 0.0, 0.0, 0.9, 60) == 60


@given(st.floats(0.1, 100), st.floats(-20, 20))
def test_inverse_tau_is_the_relative_growth_of_the_visual_angle(gap, opening):
    before, now, after = (2 * math.atan(0.9 / (gap + opening * t)) for t in (-1e-6, 0, 1e-6))
    expected = (after - before) / 2e-6 / now
    assert longitudinal.inverse_tau(gap, opening, math.atan) == pytest.approx(expected, abs=1e-6)
