"""What AIDA has learned, and what it believed."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.colors import TwoSlopeNorm
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter

from drivesim.core.arrays import log_softmax
from drivesim.core.errors import DrivesimError
from drivesim.data.drive import Drive
from drivesim.drivers.aida import inference
from drivesim.drivers.aida.agent import Aida
from drivesim.drivers.following import features
from drivesim.reports.figures import shade_glances
from drivesim.reports.style import COLOURS, grid, styled, top_legend
from drivesim.scenarios.car_following.figures import FollowingPlot

_SAMPLES = 60  # observations drawn per state
_LEAD_UP = 8.0  # s shown before the end


@styled
def aida_states(agent: Aida) -> Figure:
    """Each state's observations, coloured by preference and by the action that it favours."""
    parameters, rng = agent.parameters, np.random.default_rng(0)
    means, count = parameters.state_means, len(parameters.state_means)
    factors = np.linalg.cholesky(inference.covariances(np, parameters))
    clouds = features.unwarp(
        np,
        (means[..., None] + factors @ rng.normal(size=(*means.shape, _SAMPLES))).swapaxes(0, 1),
        agent.knee,
    )
    centres = features.unwarp(np, means.T, agent.knee)
    favoured = agent.actions.means[inference.policy(np, agent.plan, np.eye(count)).argmax(axis=0)]
    colourings: dict[str, tuple[np.ndarray, dict[str, Any]]] = {
        "Log preference": (log_softmax(np, parameters.preference_logits), {"cmap": "viridis"}),
        "Favoured action (m/s²)": (
            favoured,
            {
                "cmap": "RdBu",
                "norm": TwoSlopeNorm(0, min(favoured.min(), -1), max(favoured.max(), 1)),
            },
        ),
    }
    views = (
        (1, "Relative speed (m/s)", (-16, 7)),
        (2, "Inverse tau (1/s)", (-0.7, 2)),
        (3, "Own speed (m/s)", (0, 42)),
    )
    figure, axes = grid(2, 3, (12, 7), sharex=True)
    for row, (label, (values, colours)) in zip(axes, colourings.items(), strict=True):
        for panel, (feature, name, span) in zip(row, views, strict=True):
            panel.scatter(
                clouds[0],
                clouds[feature],
                5,
                np.repeat(values, _SAMPLES),
                alpha=0.3,
                lw=0,
                rasterized=True,
                **colours,
            )
            dots = panel.scatter(
                centres[0].clip(0.55, 220),
                centres[feature].clip(*span),
                70,
                values,
                edgecolors="black",
                clip_on=False,
                **colours,
            )
            panel.set(xscale="log", xlim=(0.5, 250), ylim=span, ylabel=name)
            panel.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        figure.colorbar(dots, ax=row, label=label)
    for panel in axes[-1]:
        panel.set_xlabel("Gap (m)")
    figure.suptitle(
        f"The {count} states of {agent.name}: means (large) and sampled observations (small)",
        x=0.01,
        ha="left",
    )
    return figure


@styled
def aida_belief(drive: Drive) -> Figure:
    """The last seconds of a drive: what happened, what was believed, and what was considered."""
    if "state_belief" not in drive:
        raise DrivesimError(f"{drive.agent} keeps no belief over states")
    figure, axes = grid(4, 1, (10, 8.5), sharex=True, height_ratios=(2, 2, 3, 3))
    panels, time = axes[:, 0], drive.time
    entries: dict[str, Any] = {}
    FollowingPlot().draw(panels, [drive], entries)
    belief = drive["state_belief"]
    states = drive.scenery["states"] * (drive["gap_factor"][-1], 1, 1)
    believed_gap = belief @ drive.scenery["states"][:, 0] * drive["gap_factor"]
    (entries["mean of its belief"],) = panels[0].plot(time, believed_gap, color=COLOURS[4], ls="--")
    panels[1].plot(time, drive["speed"] + belief @ states[:, 1], color=COLOURS[4], ls="--")
    panels[0].autoscale(axis="y")
    panels[0].set_ylim(bottom=0)
    shade_glances(panels[:2], drive, entries)

    start = max(0.0, time[-1] - _LEAD_UP)
    held = np.argsort(-belief[time >= start].max(axis=0))[:10]
    held = held[np.argsort(states[held, 0])]
    means = drive.scenery["action_means"]
    maps = (
        (
            belief[:, held],
            [f"{g:.0f} m, {dv:+.1f} m/s" for g, dv, _ in states[held]],
            "State (gap, relative speed)",
        ),
        (
            drive["action_chances"][:, np.argsort(means)],
            [f"{a:+.1f}" for a in np.sort(means)],
            "Action (m/s²)",
        ),
    )
    for panel, (chances, labels, name) in zip(panels[2:], maps, strict=True):
        mesh = panel.pcolormesh(
            time, np.arange(len(labels)), 100 * chances.T, cmap="Blues", vmin=0, vmax=100
        )
        panel.set_yticks(range(len(labels)), labels, size=8)
        panel.set_ylabel(name)
    figure.colorbar(mesh, ax=panels[2:], label="Probability (%)", aspect=30, pad=0.01)
    ending = (
        f"collision at {drive.scenery['impact_speed']:.1f} m/s"
        if drive.collided
        else "no collision"
    )
    panels[0].set_title(f"{drive.agent}, {drive.title}: {ending}")
    panels[-1].set(xlabel="Time (s)", xlim=(start, time[-1]))
    top_legend(figure, entries)
    return figure


def figures(agent: Aida, episode: Callable[..., Drive]) -> dict[str, Figure]:
    """What `explain` draws for AIDA. `episode(**settings)` gives the drive to explain."""
    emergency = episode(
        lead="brake", speed=15, headway=1.0, deceleration=7, brake_at=2, duration=10
    )
    return {"aida-states": aida_states(agent), "aida-belief": aida_belief(emergency)}
