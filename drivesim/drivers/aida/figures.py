"""Figures of the states that AIDA has learned, and of what it believed during a drive."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, QuadMesh
from matplotlib.colors import Normalize, TwoSlopeNorm
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter

from drivesim.core.arrays import log_softmax
from drivesim.core.errors import DrivesimError
from drivesim.core.types import Floats
from drivesim.data.drive import Drive
from drivesim.drivers.aida import inference
from drivesim.drivers.aida.agent import Aida
from drivesim.drivers.following import features
from drivesim.reports.figures import shade_glances
from drivesim.reports.style import COLOURS, Legend, grid, styled, top_legend
from drivesim.scenarios.car_following.figures import FollowingPlot

_SAMPLES = 60  # the observations that are sampled from each state
_LEAD_UP = 8.0  # s of a drive that are shown
_AFTER = 3.0  # s of those that come after the hardest braking, unless there is a collision
_STATES_SHOWN = 10

# The features that are drawn against the gap: each one's index, label and limits.
_PANELS = (
    (1, "Relative speed (m/s)", (-16, 7)),
    (2, "Inverse tau (1/s)", (-0.7, 2)),
    (3, "Own speed (m/s)", (0, 42)),
)


class _Colouring(NamedTuple):
    """A quantity that gives each state its colour."""

    label: str
    values: Floats  # [states]
    colour_map: str
    norm: Normalize


def _colourings(agent: Aida) -> list[_Colouring]:
    """How much AIDA prefers each state, and the action that it favours when sure of that state."""
    preference = log_softmax(np, agent.parameters.preference_logits)
    chances = inference.policy(np, agent.plan, np.eye(len(preference)))
    favoured = agent.actions.means[chances.argmax(axis=0)]
    around_zero = TwoSlopeNorm(0, float(favoured.min(initial=-1)), float(favoured.max(initial=1)))
    return [
        _Colouring("Log preference", preference, "viridis", Normalize()),
        _Colouring("Favoured action (m/s²)", favoured, "RdBu", around_zero),
    ]


def _sample_observations(agent: Aida) -> Sequence[Floats]:
    """Observations `[states, samples]` from each state, one array for each feature, in SI units."""
    means = agent.parameters.state_means
    factors = np.linalg.cholesky(inference.covariances(np, agent.parameters))
    normals = np.random.default_rng(0).normal(size=(*means.shape, _SAMPLES))
    warped = means[..., None] + factors @ normals
    return features.unwarp(np, warped.swapaxes(0, 1), agent.knee)


def _scatter_states(
    panel: Axes,
    samples: tuple[Floats, Floats],
    means: tuple[Floats, Floats],
    colouring: _Colouring,
) -> PathCollection:
    """Draw small dots for the samples and large ones for the means. Returns the large dots."""
    _, values, colour_map, norm = colouring
    panel.scatter(
        *samples,
        s=5,
        c=np.repeat(values, _SAMPLES),
        cmap=colour_map,
        norm=norm,
        alpha=0.3,
        linewidths=0,
        rasterized=True,
    )
    return panel.scatter(
        *means, s=70, c=values, cmap=colour_map, norm=norm, edgecolors="black", clip_on=False
    )


@styled
def aida_states(agent: Aida) -> Figure:
    """Each state's observations, coloured by preference and by the action that it favours."""
    samples = _sample_observations(agent)
    means = features.unwarp(np, agent.parameters.state_means.T, agent.knee)
    figure, axes = grid(2, len(_PANELS), (12, 7), sharex=True)
    for row, colouring in zip(axes, _colourings(agent), strict=True):
        for panel, (feature, label, limits) in zip(row, _PANELS, strict=True):
            # A mean that lies outside the panel is drawn at its edge.
            shown_means = means[0].clip(0.55, 220), means[feature].clip(*limits)
            dots = _scatter_states(panel, (samples[0], samples[feature]), shown_means, colouring)
            panel.set(xscale="log", xlim=(0.5, 250), ylim=limits, ylabel=label)
            panel.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        figure.colorbar(dots, ax=row, label=colouring.label)
    for panel in axes[-1]:
        panel.set_xlabel("Gap (m)")
    figure.suptitle(
        f"The {len(means[0])} states of {agent.name}: "
        "means (large) and sampled observations (small)",
        x=0.01,
        ha="left",
    )
    return figure


def _draw_chances(panel: Axes, time: Floats, chances: Floats, labels: list[str]) -> QuadMesh:
    """Draw probabilities `[steps, alternatives]` as one labelled stripe for each alternative."""
    stripes = np.arange(len(labels))
    panel.set_yticks(stripes, labels, size=8)
    return panel.pcolormesh(time, stripes, 100 * chances.T, cmap="Blues", vmin=0, vmax=100)


@styled
def aida_belief(drive: Drive) -> Figure:
    """A drive's most critical seconds: what happened, was believed, and was considered."""
    if "state_belief" not in drive:
        raise DrivesimError(f"{drive.agent} keeps no belief over states")
    figure, axes = grid(4, 1, (10, 8.5), sharex=True, height_ratios=(2, 2, 3, 3))
    panels = axes[:, 0]
    gap_panel, speed_panel, state_panel, action_panel = panels
    time, belief = drive.time, drive["state_belief"]
    state_gaps, state_relative_speeds, _ = drive.scenery["states"].T
    hardest_braking = time[drive["acceleration"].argmin()]
    end = time[-1] if drive.collided else min(max(hardest_braking + _AFTER, _LEAD_UP), time[-1])
    start = max(0.0, end - _LEAD_UP)

    entries: Legend = {}
    FollowingPlot().draw(panels, [drive], entries)
    believed_gap = belief @ state_gaps * drive["gap_factor"]
    believed_lead_speed = drive["speed"] + belief @ state_relative_speeds
    (entries["mean of its belief"],) = gap_panel.plot(time, believed_gap, color=COLOURS[4], ls="--")
    speed_panel.plot(time, believed_lead_speed, color=COLOURS[4], ls="--")
    gap_panel.autoscale(axis="y")
    gap_panel.set_ylim(bottom=0)
    shade_glances(panels[:2], drive, entries)

    likeliest = np.argsort(-belief[(time >= start) & (time <= end)].max(axis=0))[:_STATES_SHOWN]
    shown = likeliest[np.argsort(state_gaps[likeliest])]
    final_gaps = state_gaps * drive["gap_factor"][-1]
    labels = [f"{final_gaps[n]:.0f} m, {state_relative_speeds[n]:+.1f} m/s" for n in shown]
    _draw_chances(state_panel, time, belief[:, shown], labels)
    state_panel.set_ylabel("State (gap, relative speed)")

    accelerations = drive.scenery["action_means"]
    order = np.argsort(accelerations)
    labels = [f"{acceleration:+.1f}" for acceleration in accelerations[order]]
    mesh = _draw_chances(action_panel, time, drive["action_chances"][:, order], labels)
    action_panel.set(ylabel="Action (m/s²)", xlabel="Time (s)", xlim=(start, end))
    figure.colorbar(mesh, ax=panels[2:], label="Probability (%)", aspect=30, pad=0.01)

    ending = "no collision"
    if drive.collided:
        ending = f"collision at {drive.scenery['impact_speed']:.1f} m/s"
    gap_panel.set_title(f"{drive.agent}, {drive.title}: {ending}")
    top_legend(figure, entries)
    return figure


def figures(agent: Aida, episode: Callable[..., Drive]) -> dict[str, Figure]:
    """What `explain` draws for AIDA. `episode(**settings)` gives the drive to explain."""
    emergency = episode(
        lead="brake", speed=15, headway=1.0, deceleration=7, brake_at=2, duration=10
    )
    return {"aida-states": aida_states(agent), "aida-belief": aida_belief(emergency)}
