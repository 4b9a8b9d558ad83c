"""The frame of car following."""

from collections.abc import Sequence

import numpy as np
import pygame

from drivesim.core.gaze import ROAD
from drivesim.data.drive import Drive
from drivesim.scenarios.car_following.view.side import LEAD, draw_side_view
from drivesim.sim.simulation import Simulation
from drivesim.viewer.canvas import (
    AGENTS,
    BELIEF,
    GRID,
    INK,
    MUTED,
    PANEL,
    PERSON,
    WELL,
    Canvas,
    lettering,
    mix,
)
from drivesim.viewer.charts import STRIP_SECONDS, Axes, Strips, limits, number
from drivesim.viewer.controls import Controls
from drivesim.viewer.moment import Moment
from drivesim.viewer.view import View

SCENE = pygame.Rect(12, 52, 1256, 232)
_BELOW = pygame.Rect(12, 294, 1256, 416)
_BELIEF_WIDTH = 384
_PEDAL_LAG = 0.8  # s; it turns key presses into smooth motion


def _acceleration(speeds: np.ndarray, rate: int) -> np.ndarray:
    changes = np.diff(speeds) * rate
    return np.append(changes[:1] if len(changes) else 0.0, changes)


def motion_strips(strips: Strips, count: int = 3) -> None:
    """The first `count` of gap, speed and acceleration, with the lead's and the person's."""
    moments = strips.moments
    longest = max(moments, key=lambda moment: moment.time)
    scenery, rate = longest.drive.scenery, longest.drive.rate
    cars = [
        (m, m.drive["gap"], m.drive["speed"], colour)
        for m, colour in zip(moments, AGENTS, strict=False)
    ]
    if "recorded_gap" in scenery:
        cars.insert(0, (longest, scenery["recorded_gap"], scenery["recorded_speed"], PERSON))
    lead = longest.drive["lead_speed"]
    rows = {
        ("Gap", "m", 0, 5): [(moment, gap, colour) for moment, gap, _, colour in cars],
        ("Speed", "m/s", lead[0] - min(lead[0], 1), lead[0] + 1): [
            (longest, lead, LEAD),
            *((moment, speed, colour) for moment, _, speed, colour in cars),
        ],
        ("Acceleration", "m/s²", -1.2, 1.2): [
            (moment, _acceleration(speed, rate), colour) for moment, _, speed, colour in cars
        ],
    }
    for (label, unit, low, high), curves in list(rows.items())[:count]:
        shown = [values[moment.recent(STRIP_SECONDS)] for moment, values, _ in curves]
        axes = strips.add(label, unit, limits(shown, low, high))
        for moment, values, colour in curves:
            strips.curve(axes, moment, values, colour, dotted=colour == PERSON)


def _strips(canvas: Canvas, area: pygame.Rect, moments: Sequence[Moment]) -> None:
    glancing = any(moment.drive.has_glances for moment in moments)
    strips = Strips(canvas, area, [1, 1, 1, 0.65][: 3 + glancing], moments)
    motion_strips(strips)
    if glancing:
        strips.glances(AGENTS)


def _panel(
    canvas: Canvas, area: pygame.Rect, title: str, x_label: str, y_label: str
) -> pygame.Rect:
    canvas.box(PANEL, area, 10)
    plot = pygame.Rect(area.left + 56, area.top + 34, area.width - 70, area.height - 76)
    canvas.box(WELL, plot)
    canvas.text(title, (area.left + 14, area.top + 17), size=15, colour=INK)
    canvas.text(x_label, (plot.centerx, area.bottom - 12), "center", 13)
    canvas.place(
        pygame.transform.rotate(lettering(y_label, 13, MUTED), 90), (area.left + 14, plot.centery)
    )
    return plot


def _belief(canvas: Canvas, area: pygame.Rect, moment: Moment) -> None:
    """Each state at its mean gap and relative speed, as large as it is believed."""
    gap, opening, _ = moment.drive.scenery["states"].T
    gap = gap * moment["gap_factor"]
    plot = _panel(canvas, area, "Belief over states", "Gap (m)", "Relative speed (m/s)")
    axes = Axes(canvas, plot, (0, np.log1p(160)), (-12, 6))
    axes.y_ticks(3)
    for metres in (1, 3, 10, 30, 100):
        axes.x_label(np.log1p(metres), number(metres))
    belief = moment.drive["state_belief"][moment.step]
    places = axes.at(np.log1p(gap.clip(0.2, 140)), opening.clip(-11.6, 5.6))
    truth = axes.at(np.log1p(max(moment["gap"], 0)), moment["lead_speed"] - moment["speed"])
    with canvas.within(plot):
        for state in np.argsort(-belief):
            canvas.disc(mix(GRID, MUTED, 0.4), places[state], 3)
            if belief[state] > 0.01:
                canvas.disc(
                    (*pygame.Color(BELIEF)[:3], 200), places[state], 22 * np.sqrt(belief[state]) + 1
                )
        for arm in ((8, 0), (0, 8)):
            canvas.line(INK, [truth - arm, truth + arm], 2)
    canvas.text("+ true", (area.right - 14, area.top + 17), "midright", 13, INK)


def _actions(canvas: Canvas, area: pygame.Rect, moment: Moment) -> None:
    means = moment.drive.scenery["action_means"]
    order = np.argsort(means)
    chances = moment.drive["action_chances"][moment.step][order] * 100
    plot = _panel(
        canvas, area, "Action probabilities", "Action's mean acceleration (m/s²)", "Probability (%)"
    )
    axes = Axes(canvas, plot, (-0.6, len(means) - 0.4), (0, 100))
    axes.y_ticks(3)
    for slot, chance in enumerate(chances):
        axes.fill(AGENTS[0], (slot - 0.38, slot + 0.38), (0, chance))
        if slot % 2 == 0:
            axes.x_label(slot, number(round(float(means[order[slot]]), 1)))


class FollowingView(View):
    """The two cars from the side, strips of their motion, and what the driver believes."""

    scene = SCENE
    keys = "↑ accelerate    ↓ brake"
    shows_person = True
    _pedal = 0.0

    def draw(self, canvas: Canvas, moments: Sequence[Moment], prompt: str | None) -> None:
        first = moments[0]
        draw_side_view(canvas, SCENE, moments, prompt)
        if prompt is not None and first.gaze != ROAD:
            canvas.box(PANEL, _BELOW, 10)
            canvas.text("Hidden while you look away", _BELOW.center, "center", 15)
            return
        panels = [
            draw
            for name, draw in (("state_belief", _belief), ("action_chances", _actions))
            if name in first.drive
        ]
        _strips(
            canvas,
            pygame.Rect(
                _BELOW.topleft, (_BELOW.width - (_BELIEF_WIDTH + 10) * bool(panels), _BELOW.height)
            ),
            moments,
        )
        heights = [_BELOW.height] if len(panels) == 1 else [236, _BELOW.height - 246]
        for draw, height, top in zip(panels, heights, (0, 246), strict=False):
            draw(
                canvas,
                pygame.Rect(_BELOW.right - _BELIEF_WIDTH, _BELOW.top + top, _BELIEF_WIDTH, height),
                first,
            )

    def impact_text(self, moment: Moment) -> str:
        closing = moment.drive.scenery.get("impact_speed", moment["speed"] - moment["lead_speed"])
        return f"closing speed {closing:.1f} m/s ({closing * 3.6:.0f} km/h)"

    def telling_step(self, drive: Drive) -> int:
        later = len(drive) // 3  # so that the strips have something to show
        return later + int((drive["gap"] / (drive["speed"] + 1))[later:].argmin())

    def person_controls(self, held: Controls, simulation: Simulation) -> list[float]:
        self._pedal += (held.forward - self._pedal) / (_PEDAL_LAG * simulation.settings.rate)
        return [self._pedal]
