"""A scenario and a driver from outside the package go through everything that built-in ones do."""

from typing import ClassVar

import gymnasium as gym
import numpy as np
import pygame
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import score, values

import drivesim
from drivesim.core.checked import Checked, number
from drivesim.core.outline import Control, Layout
from drivesim.drivers.registry import drivers
from drivesim.reports.figures import EpisodePlot
from drivesim.sim import stepping
from drivesim.sim.measures import Measured, Measures
from drivesim.sim.metric import Metric
from drivesim.sim.reporting import Report
from drivesim.sim.scenario import scenarios
from drivesim.sim.settings import Settings
from drivesim.sim.simulation import Simulation
from drivesim.sim.spaces import Column
from drivesim.viewer.view import View

PAINT = (255, 0, 255)


class ParkingSettings(Settings):
    scenario = "parking"
    default_duration = window_duration = 2.0
    own_columns: ClassVar = (Column("place", "m", -100, 100, 0, 1),)

    start: float = number(1.0, "distance from the mark in episode 0", "metres", 0, 10)


class Car(stepping.Car):
    place: float


class ParkingSimulation(Simulation):
    """The control is the speed. Episode k starts k tenths of a metre further out."""

    settings_type, car = ParkingSettings, Car
    report = Report(Car, ("place", "collided"))
    measured_fields = ("place",)

    def start_rows(self, rows, options):
        self.clocks["episode"][rows] += 1
        self.clocks["step"][rows], self.clocks["done"][rows] = 0, False
        self.cars["place"][rows] = self.settings.start + self.clocks["episode"][rows] % 10 / 10
        self.observations[:, 0] = self.cars["place"]

    def step_rows(self, controls):
        cars, clocks, rows = self.cars, self.clocks, np.flatnonzero(~self.clocks["done"])
        cars["place"][rows] += controls[rows, 0].clip(-1, 1) / self.settings.rate
        cars["reward"][rows] = -cars["place"][rows]
        cars["total_reward"][rows] += cars["reward"][rows]
        clocks["step"][rows] += 1
        cars["truncated"] = clocks["done"] = clocks["step"] == self.settings.steps
        self.observations[:, 0] = cars["place"]
        ended = rows[clocks["done"][rows]]
        self.finished[: len(ended)] = ended
        return len(ended)


class ParkingMeasures(Measures):
    metrics: ClassVar = {"miss": Metric("Distance from the mark", "m", "mean", "miss")}
    spreads: ClassVar = {"miss": "Distance from the mark (m)"}

    def of_steps(self, steps, lengths, collided):
        return Measured({"miss": steps["place"][lengths, np.arange(len(lengths))]}, {})


class ParkingView(View):
    def draw(self, canvas, moments, prompt):
        canvas.box(PAINT, (100, 300, round(200 * moments[0]["place"]), 50))


class ParkingPlot(EpisodePlot):
    heights, marked = (1,), "place"

    def draw(self, panels, drives, entries):
        for drive in drives:
            (entries[drive.agent],) = panels[0].plot(drive.time, drive["place"])


class Parking(drivesim.Scenario):
    name, summary, rate = "parking", "stop at a mark", 5
    controls = (Control("speed", (-1, 0, 1)),)
    recording = Layout(("place",), marks=(("place",),))
    env_ids: ClassVar = {"toy/Parking-v0": {}}
    simulation, measures, view, plot = ParkingSimulation, ParkingMeasures, ParkingView, ParkingPlot


class ValetOptions(Checked):
    gain: float = number(0.5, "speed per metre to go", "1/s", 0, 5)


class Valet(drivesim.Agent):
    scenario, options_type = "parking", ValetOptions

    def decide(self, observations, clocks):
        return -self.options.gain * self.named(observations)["place"][:, None]


@pytest.fixture(autouse=True)
def registered():
    drivesim.register_scenario(Parking)
    drivesim.register_driver(drivesim.Driver("valet", "parks", Valet))
    yield
    del scenarios()["parking"], drivers()["valet"], gym.registry["toy/Parking-v0"]


def test_a_toy_scenario_is_scored_reported_and_replayed(tmp_path):
    result = drivesim.evaluate("parking", ["valet", "idle"], episodes=10, out=tmp_path / "run")
    assert values(result, "valet")["miss"] == pytest.approx(1.45 * 0.9**10)
    assert values(result, "idle")["miss"] == pytest.approx(1.45)
    assert "Distance from the mark" in (tmp_path / "run/report.html").read_text(encoding="utf-8")

    drivesim.replay(tmp_path / "run", "worst", video=tmp_path / "still.png", start=1)
    picture = pygame.surfarray.array3d(pygame.image.load(tmp_path / "still.png"))
    painted = (np.abs(picture[:, 325].astype(int) - PAINT).sum(-1) < 30).sum()
    assert painted == pytest.approx(200 * 1.9 * 0.9**5, abs=2)


def test_its_settings_and_its_drivers_are_set_and_swept():
    found = score("parking", "valet", episodes=1, start=0.5, driver={"gain": 1})
    assert found["miss"] == pytest.approx(0.5 * 0.8**10)
    swept = drivesim.sweep("parking", "valet", {"driver.gain": [0, 1]}, episodes=1)
    assert swept.summary.query("metric == 'miss'")["value"].tolist() == pytest.approx([1, 0.8**10])


def test_it_is_a_gymnasium_env_and_is_listed(run):
    check_env(gym.make("toy/Parking-v0").unwrapped, skip_render_check=True)
    listed = run("list")[1]
    assert "stop at a mark; 5 Hz" in listed
    assert "valet" in listed
