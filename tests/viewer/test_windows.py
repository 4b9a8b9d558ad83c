"""The interactive windows, driven by posted events."""

import numpy as np
import pygame
import pytest

import drivesim
from drivesim.sim.scenario import scenario_named
from drivesim.viewer import play
from drivesim.viewer.player import TRACK, WINDOW, Player
from drivesim.viewer.screen import open_window


def post(kind, **attributes):
    pygame.event.post(pygame.event.Event(kind, attributes))


@pytest.fixture
def player(dummy_display):
    open_window(WINDOW)
    return Player(drivesim.evaluate("lane-keeping", "idle", episodes=5).drives("worst"))


def press(player, key, elapsed=0.0):
    post(pygame.KEYDOWN, key=key)
    player.update(elapsed)
    return player.time


def test_play_pause_step_and_speed(player):
    player.update(0.4)
    assert press(player, pygame.K_SPACE, 1) == pytest.approx(0.4)
    assert press(player, pygame.K_RIGHT, 1) == pytest.approx(0.44)
    assert press(player, pygame.K_LEFT, 1) == pytest.approx(0.4)
    press(player, pygame.K_UP)
    assert press(player, pygame.K_SPACE, 0.5) == pytest.approx(1.4)
    assert press(player, pygame.K_HOME) == 0


def test_jumping_to_the_departure_and_then_the_collision(player):
    drive = player.drives[0]
    departure = (np.abs(drive["offset"]) > 0.925).argmax() / 25
    assert [press(player, key) for key in (pygame.K_n, pygame.K_n, pygame.K_p)] == pytest.approx(
        [departure, drive.time[-1], departure]
    )


def test_scrubbing_by_mouse(player):
    post(pygame.MOUSEBUTTONDOWN, button=1, pos=TRACK.midleft)
    post(pygame.MOUSEMOTION, pos=(TRACK.centerx, 100))
    post(pygame.MOUSEBUTTONUP, button=1, pos=(TRACK.centerx, 100))
    post(pygame.MOUSEMOTION, pos=TRACK.midright)
    player.update(0)
    assert player.time == pytest.approx(player.end / 2)
    post(pygame.QUIT)
    player.run()
    assert not player.running


def cab_of(scenario, **settings):
    open_window(play.WINDOW)
    kind = scenario_named(scenario).simulation
    simulation = kind(kind.settings_type.checked({"display": "N", **settings}), 1)
    simulation.load(0, [0])
    return play.Cab(simulation)


def drive(cab, steps):
    for _ in range(steps):
        cab.step()
    cab.draw()
    return cab.canvas.pixels()


def test_a_person_steers_looks_away_and_the_drive_reads_back(dummy_display, tmp_path):
    cab = cab_of("lane-keeping", curvature=0, disturbance=(0, 0))
    post(pygame.KEYDOWN, key=pygame.K_LEFT)
    assert drive(cab, 10)[60:250, 100:800].std() > 20
    post(pygame.KEYUP, key=pygame.K_LEFT)
    post(pygame.KEYDOWN, key=pygame.K_SPACE)
    assert not drive(cab, 10)[60:250, 100:800].std(axis=(0, 1)).any()  # the road is hidden
    post(pygame.KEYDOWN, key=ord(cab.digit))
    drive(cab, 1)
    assert (cab.right, cab.wrong) == (1, 0)
    cab.save(tmp_path / "me.csv")
    recording = drivesim.read_recording(tmp_path / "me.csv")
    assert recording["gaze"].tolist() == ["R"] * 11 + ["N"] * 11
    assert recording["offset"].iloc[-1] > 0.05


def test_a_controller_brakes_and_looks_away(dummy_display):
    cab = cab_of("car-following", speed=20)
    post(pygame.JOYAXISMOTION, axis=1, value=1.0)
    post(pygame.JOYBUTTONDOWN, button=0)
    drive(cab, 10)
    car = cab.simulation.cars[0]
    assert (car["speed"] < 17, car["gaze"]) == (True, 3)


def test_play_saves_at_ctrl_c_and_never_overwrites(dummy_display, tmp_path, monkeypatch):
    def interrupted(cab):
        drive(cab, 30)
        raise KeyboardInterrupt

    monkeypatch.setattr(play.Cab, "run", interrupted)
    path = drivesim.play("car-following", tmp_path / "me.csv", seed=1)
    assert len(drivesim.read_recording(path)) == 31
    with pytest.raises(drivesim.DrivesimError, match="exists"):
        drivesim.play("car-following", path)
