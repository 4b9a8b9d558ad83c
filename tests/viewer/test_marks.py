from dataclasses import replace

import numpy as np
import pygame
import pytest

import drivesim
from drivesim.data.drive import Drive
from drivesim.scenarios.platoon.figures import PlatoonPlot
from drivesim.sim.stepping import ENGAGED, MANUAL
from drivesim.viewer.canvas import INK, Canvas
from drivesim.viewer.frame import SIZE, draw_frame


def frame(drives, time):
    canvas = Canvas(SIZE)
    draw_frame(canvas, drives, time)
    return canvas.pixels()


def is_ink(picture):
    return np.abs(picture.astype(int) - pygame.Color(INK)[:3]).sum(-1) < 30


def steady_platoon(gap):
    """Three cars at 10 m/s for 30 s. The driver of the second takes over after 20 s."""
    ones = np.ones((301, 3))
    columns = {"gap": gap * ones, "speed": 10 * ones, "lead_speed": 10 * ones, "gaze": 0 * ones}
    columns |= {"distance": ones.cumsum(0) - 1, "automation": np.full((301, 3), ENGAGED)}
    columns["automation"][200:, 1] = MANUAL
    return Drive("platoon", 10, columns, {"ring": 0.0})


def test_a_platoons_pictures_mark_who_took_over_and_when():
    drive = steady_platoon(gap=20)
    left, top, width, height = 76, 280, 1172, 400  # The chart has 30 s and three cars.
    chart = np.s_[top : top + height, left : left + width]
    assert not is_ink(frame([drive], 19.9)[chart]).any()
    dot = np.argwhere(is_ink(frame([drive], 25)[chart])).mean(axis=0)
    assert dot == pytest.approx((height / 2, width * 20 / 30), abs=2)
    (mark,) = PlatoonPlot().figure([drive]).axes[0].lines
    assert mark.get_xydata().tolist() == [[20, 200 + 20 + 4.5]]


def test_two_platoons_share_their_scales():
    drives = [steady_platoon(gap=3), steady_platoon(gap=60)]
    picture = frame(drives, 5)
    upper_ticks, lower_ticks = picture[125:145, 20:1260], picture[459:479, 20:1260]
    assert upper_ticks.std() > 5
    assert np.array_equal(upper_ticks, lower_ticks)
    upper, lower, _ = PlatoonPlot().figure(drives).axes
    assert (upper.get_ylabel(), upper.get_ylim()) == (lower.get_ylabel(), lower.get_ylim())


@pytest.mark.parametrize(("column", "value"), [("gap", 400), ("speed", 60), ("lead_speed", 60)])
def test_the_true_state_stays_in_sight_when_it_is_off_the_scale(column, value):
    drive = drivesim.evaluate("car-following", "aida", episodes=1, duration=1).drive(0)
    extreme = replace(drive, columns=drive.columns | {column: np.full(len(drive), float(value))})
    assert is_ink(frame([extreme], 1)[328:488, 940:1254]).sum() > 10
