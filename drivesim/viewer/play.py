"""`play`: a person drives, and the drive is saved as a tidy recording."""

import math
import random
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pygame

from drivesim.core.counts import check_seed
from drivesim.core.errors import DrivesimError
from drivesim.core.gaze import ROAD
from drivesim.data.files import TABLE_SUFFIXES, PathLike
from drivesim.data.outputs import Outputs
from drivesim.data.recordings.writing import with_labels, write_table
from drivesim.evaluation.study import merged, one_condition
from drivesim.sim.needs import refuse_idle
from drivesim.sim.scenario import scenario_named
from drivesim.sim.simulation import Simulation
from drivesim.sim.trace import Trace, drive_of, tidy_columns
from drivesim.viewer.canvas import AWAY, BACKGROUND, INK, Canvas
from drivesim.viewer.controls import Controls
from drivesim.viewer.frame import SIZE, draw_frame
from drivesim.viewer.screen import open_window, present

WINDOW = (SIZE[0], SIZE[1] + 30)
_DURATION = 180  # s, which is enough for a fit
_COUNTDOWN = 3  # s
_CRASH_PAUSE = 1500  # ms
_KEYS = "{}    hold Space to look at the display, and type its digit    Esc ends and saves"


class Cab:
    """One person's drive, a step at a time. Their task is to type the digit on the display."""

    def __init__(self, simulation: Simulation) -> None:
        self.simulation = simulation
        self.view = scenario_named(simulation.settings.scenario).view()
        self.controls = Controls()
        self.canvas = Canvas(WINDOW)
        self.trace = Trace(simulation, simulation.measured_fields + simulation.drawn_fields)
        self.trace.keep()
        self.digit = random.choice("12")
        self.right = self.wrong = 0  # the answers so far

    @property
    def steps(self) -> int:
        """How many steps have been driven."""
        return int(self.simulation.clocks["step"][0])

    @property
    def over(self) -> bool:
        """Whether the episode has ended, or the person has quit."""
        return self.controls.quit or bool(self.simulation.clocks["done"][0])

    def _mark_answers(self) -> None:
        """Count the typed digits. They only count while the person looks at the display."""
        if self.simulation.cars["gaze"][0] != ROAD:
            for answer in self.controls.answers:
                if answer == self.digit:
                    self.right += 1
                else:
                    self.wrong += 1
                self.digit = random.choice("12")
        self.controls.answers.clear()

    def _own_controls(self) -> list[float]:
        """The person's controls. Under automation, one that they do not touch stays at rest."""
        simulation, held = self.simulation, self.controls
        controls = self.view.person_controls(held, simulation)
        if simulation.clocks["automated"][0]:
            for name in simulation.settings.automated_controls:
                if not (held.forward if name == "pedal" else held.left):
                    controls[simulation.action_form.names.index(name)] = 0.0
        return controls

    def step(self) -> None:
        """Read the person's controls, and drive one step with them."""
        self.controls.poll()
        self._mark_answers()
        if not self.over:
            gaze = 1.0 if self.controls.looking_away else -1.0
            action = [*self._own_controls(), gaze]
            self.simulation.step(action[: self.simulation.action_form.width], ())
            self.trace.keep()

    def draw(self, message: str = "") -> None:
        """Show the latest step in the window, with a message over it if one is given."""
        drive = drive_of(self.simulation, 0, self.trace.steps[: self.steps + 1, 0])
        drive = replace(drive, agent="you", title=f"digits: {self.right} right, {self.wrong} wrong")
        # A dot that comes and goes shows that an answer counted, also when the digit repeats.
        prompt = f"{self.digit}·" if (self.right + self.wrong) % 2 else self.digit
        draw_frame(self.canvas, [drive], self.steps / drive.rate, prompt)
        self.canvas.box(BACKGROUND, (0, SIZE[1], *WINDOW))
        keys = _KEYS.format(self.view.keys)
        self.canvas.text(keys, (SIZE[0] // 2, SIZE[1] + 10), "center", colour=INK)
        if message:
            self.canvas.pill(message, (SIZE[0] // 2, 160), AWAY, BACKGROUND, 22)
        present(self.canvas)

    def run(self) -> None:
        """Count down, and then drive in real time until the drive is over."""
        clock = pygame.time.Clock()
        rate = self.simulation.settings.rate
        for steps_left in range(_COUNTDOWN * rate, 0, -1):
            self.controls.poll()
            if self.over:
                return
            self.draw(f"Starting in {math.ceil(steps_left / rate)}")
            clock.tick(rate)
        while not self.over:
            self.step()
            self.draw()
            clock.tick(rate)
        if self.simulation.cars["collided"][0]:
            pygame.time.wait(_CRASH_PAUSE)

    def save(self, path: Path) -> None:
        """Write the drive as a tidy recording."""
        columns = tidy_columns(self.simulation, self.trace.steps, np.array([self.steps]))
        # An unsigned file counts as the user's own, so no later command replaces it.
        write_table(path, with_labels(columns), signed=False)


def play(
    scenario: PathLike, out: PathLike | None = None, *, seed: int | None = None, **keywords: Any
) -> Path | None:
    """Drive by keyboard or game controller, and save the drive as a tidy recording.

    Args:
        scenario: A scenario's name or a TOML file.
        out: A new CSV or Parquet file; by default one named after the time.
        seed: Drive episode 0 of this seed, not a new one.
        **keywords: The env's settings, in SI units.

    Returns:
        The recording's path, or None if the drive never started.

    Example:
        drivesim.play("lane-keeping", "me.csv", speed=25)
    """
    described = one_condition(scenario, "play")
    path = Path(out or f"drive-{datetime.now():%Y%m%d-%H%M%S}.csv")
    if path.exists():
        raise DrivesimError(f"{path} exists, and a drive cannot be made again; choose another name")
    Outputs().file(path, TABLE_SUFFIXES)
    given = merged(described.env_settings, keywords, {"actions": "box"})
    defaults: dict[str, object] = {"display": "N"}
    if "data" not in given:
        defaults["duration"] = _DURATION
    simulation_type = scenario_named(described.scenario).simulation
    checked = simulation_type.settings_type.checked(defaults | given)
    if scenario_named(described.scenario).builds_on is not None:
        raise DrivesimError(f"a person drives one car, so play takes no {described.scenario}")
    refuse_idle(checked.idle_in_env(given))
    simulation = simulation_type(checked, 1)
    simulation.load(random.getrandbits(32) if seed is None else check_seed(seed), [0])
    if open_window(WINDOW) is None:
        raise DrivesimError("there is no display to open a window on; run play on a desktop")
    cab = Cab(simulation)
    try:
        cab.run()
    except KeyboardInterrupt:
        pass  # Ctrl-C ends the drive as Esc does.
    finally:
        pygame.display.quit()
        if cab.steps:
            cab.save(path)
    return path if cab.steps else None
