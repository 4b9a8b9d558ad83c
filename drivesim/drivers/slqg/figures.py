"""Figures of the steering and the glances that follow from an SLQG driver's parameters."""

from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure

from drivesim.core import kalman
from drivesim.core.gaze import TARGET_NAMES
from drivesim.data.drive import Drive
from drivesim.drivers.slqg import glances, policy, steering
from drivesim.drivers.slqg.agent import Slqg
from drivesim.drivers.slqg.steering import DT, RATE
from drivesim.reports.style import grid, look, styled, top_legend

_DISPLAYS = np.arange(1, len(TARGET_NAMES))
_SHOWN = 4 * RATE  # the steps of a glance that are drawn


@styled
def slqg_gains(agent: Slqg) -> Figure:
    """The steering's gain on each believed state, and its noise, against speed."""
    kmh = np.linspace(50, 140, 46)
    wheel = steering.stationary(
        np, agent.rewards.steering_weights(), kmh / 3.6, agent.usual_conditions.steering_gain
    )
    curves = {
        "Offset gain (°/s per m)": -np.degrees(wheel.feedback[:, 0]),
        "Heading gain (1/s)": -wheel.feedback[:, 1],
        "Wheel-angle gain (1/s)": -wheel.feedback[:, 2],
        "Steering noise SD (°/s)": np.degrees(policy.steering_sd(wheel)),
    }
    figure, axes = grid(1, len(curves), (12, 3.1))
    for panel, (label, values) in zip(axes[0], curves.items(), strict=True):
        panel.plot(kmh, values, **look(0))
        panel.set(xlabel="Speed (km/h)", title=label, ylim=(0, 1.15 * values.max()))
        panel.grid(alpha=0.25)
    figure.suptitle(f"How {agent.name} steers against its believed errors", x=0.01, ha="left")
    return figure


@styled
def slqg_glances(agent: Slqg, speed: float = 80 / 3.6) -> Figure:
    """For each display: how uncertainty grows during a glance, and when the driver looks back.

    `speed` is in m/s.
    """
    conditions = agent.usual_conditions
    at = policy.Situation(np.array([speed]), _DISPLAYS)
    variance, _, _ = policy.covariance_growth(np, conditions, at)
    _, odds = policy.stationary_policy(np, agent.rewards, conditions, at)
    chance = glances.switch_chance(odds)
    curves = {
        "Width of the 96% band on position (m)": 2 * kalman.BAND_96 * np.sqrt(variance[1:]),
        "Chance of looking back in a step (%)": 100 * chance[1:],
        "Glances that have ended (%)": 100 * glances.duration_chance(chance).cumsum(axis=0),
    }
    figure, axes = grid(1, len(curves), (12, 3.7))
    time = np.arange(1, _SHOWN + 1) * DT
    entries = {}
    for panel, (label, values) in zip(axes[0], curves.items(), strict=True):
        for index, display in enumerate(_DISPLAYS):
            (line,) = panel.plot(time, values[:_SHOWN, index], **look(index))
            entries[TARGET_NAMES[display]] = line
        panel.set(
            xlabel=f"Time into the glance (s), at {speed * 3.6:.0f} km/h",
            title=label,
            xlim=(0, time[-1]),
        )
        panel.set_ylim(bottom=0)
        panel.grid(alpha=0.25)
    top_legend(figure, entries)
    return figure


def figures(agent: Slqg, episode: Callable[..., Drive]) -> dict[str, Figure]:
    """What `explain` draws for an SLQG driver, which needs no episode."""
    return {"slqg-gains": slqg_gains(agent), "slqg-glances": slqg_glances(agent)}
