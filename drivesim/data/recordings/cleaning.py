"""From a reader's samples to unbroken pieces at one rate. Each step needs only its own columns."""

import numpy as np

from drivesim.core.outline import Outline
from drivesim.data.recordings import checks, layout
from drivesim.data.recordings.contacts import settle_contacts
from drivesim.data.recordings.formats import ngsim, own
from drivesim.data.recordings.samples import Samples
from drivesim.data.recordings.wording import counted

_SHORTEST_TRACKED = 2.0  # s
_HEADING_REACH = 2  # rows on each side of the difference that gives a missing heading
_GAP_REACH = 0.3  # s on each side of the difference that gives a missing lead's speed
_LANE_WIDTHS = (1.5, 9.0)  # m


def clean(samples: Samples, scenario: type[Outline]) -> None:
    """Check the samples, cut them wherever they break, and resample them at the scenario's rate."""
    is_published = samples.format != own.NAME
    is_ngsim = samples.format == ngsim.NAME
    kept = layout.columns_of(scenario)
    if samples.has("gap", "speed") and not samples.has("lead_speed") and "lead_speed" in kept:
        samples.derives_lead_speed = True

    samples.put_in_order()
    checks.check_limits(samples, known_units=is_published)
    if samples.has("lane_width"):
        _fill_lane_width(samples)
    _clip_speeds(samples)
    samples.cut_at_dropouts(scenario.rate, steady=not layout.is_lead_profile(samples.measured))
    if samples.has("gap"):
        settle_contacts(samples)
    if samples.has("gap", "speed"):
        checks.cut_at_new_leads(samples)
    if samples.has("offset"):
        checks.cut_at_new_lanes(samples)
    samples.drop_short(_SHORTEST_TRACKED if is_published else 1 / scenario.rate)
    if samples.has("car"):
        _note_start_times(samples)
    samples.resample(scenario.rate)

    if is_ngsim:
        ngsim.smooth(samples)
    if samples.derives_lead_speed:
        # NGSIM's gap is smooth by now, whereas any other gap still has its sensor's noise.
        reach = 1 if is_ngsim else max(round(_GAP_REACH * scenario.rate), 1)
        _derive_lead_speed(samples, reach, known_units=is_published)
    _clip_speeds(samples)
    if samples.has(*layout.FOLLOWING):
        checks.check_following(samples, known_units=is_published)
    if samples.has("offset", "speed", "heading"):
        checks.check_heading(samples)
    elif samples.has("offset", "speed") and "heading" in kept:
        _derive_heading(samples)
    if samples.has("wheel_angle"):
        checks.check_wheel(samples)


def _note_start_times(samples: Samples) -> None:
    """Each piece's time restarts at 0, but the pairs of a platoon must be lined up again later."""
    first, _ = samples.ends()
    earlier = samples["start_time"] if samples.has("start_time") else 0.0
    samples.frame["start_time"] = earlier + samples["time"][first]


def _clip_speeds(samples: Samples) -> None:
    """Sensors and smoothing give speeds a little below 0 at rest."""
    for name in ("speed", "lead_speed"):
        if samples.has(name) and (samples[name] <= 0).any():
            samples.frame[name] = np.maximum(samples[name], 0)


def _derive_lead_speed(samples: Samples, reach: int, *, known_units: bool) -> None:
    """A missing lead's speed is the follower's speed plus the gap's change per second."""
    derived = samples["speed"] + samples.slope("gap", reach)
    recorded = samples["lead_speed"] if samples.has("lead_speed") else np.full(len(derived), np.nan)
    missing = np.isnan(recorded)
    samples.frame["lead_speed"] = np.where(missing, derived, recorded)
    if not known_units:
        checks.check_derived_lead_speed(samples)
    if missing.all():
        samples.remarks.append(
            "derived the lead's speed from the gap and the speed; if a column has it, add "
            "--column lead_speed=HEADER"
        )
    elif missing.any():
        steps = counted(int(missing.sum()), "step")
        samples.remarks.append(f"derived the lead's speed from the gap and the speed in {steps}")


def _fill_lane_width(samples: Samples) -> None:
    """A tracker that loses a line must not cost the row its other measurements."""
    width = samples.frame["lane_width"]
    plausible = width.where(width.between(*_LANE_WIDTHS))
    measured = width > 0
    if 2 * plausible.count() < measured.sum():
        at = int((measured & plausible.isna()).argmax())
        problem = f"{width.iloc[at]:g} m is no lane's width; add --unit lane_width=UNIT"
        raise samples.fault("lane_width", at, problem)
    holes = int(plausible.isna().sum())
    if holes == len(width):
        samples.frame = samples.frame.drop(columns="lane_width")
        samples.remarks.append("left out lane_width, which is never measured")
    elif holes:
        episode = samples["episode"]
        filled = plausible.groupby(episode).ffill().groupby(episode).bfill()
        samples.frame["lane_width"] = filled.fillna(plausible.median())
        samples.remarks.append(f"took the lane width of {holes:,} rows from their neighbours")


def _derive_heading(samples: Samples) -> None:
    """Derive the heading from the offset's change, and keep it only if it passes the checks.

    A tidy file with a heading that fails them could not be read again.
    """
    drift = samples.slope("offset", _HEADING_REACH)
    samples.frame["heading"] = drift / np.maximum(samples["speed"], 1.0)
    if checks.heading_fits(samples):
        samples.remarks.append("derived the heading from offset and speed")
    else:
        del samples.frame["heading"]
        samples.remarks.append("derived no heading, as the offset moves more than the speed allows")
