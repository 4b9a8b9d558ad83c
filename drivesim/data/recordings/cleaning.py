"""From a reader's samples to unbroken pieces at one rate. Each step goes by the columns there."""

import numpy as np

from drivesim.core.outline import Outline
from drivesim.data.recordings import checks, layout
from drivesim.data.recordings.contacts import settle_contacts
from drivesim.data.recordings.formats import ngsim, own
from drivesim.data.recordings.samples import Samples

_SHORTEST_TRACKED = 2.0  # s
_HEADING_REACH = 2  # rows on each side of the difference that gives a missing heading
_LANE_WIDTHS = (1.5, 9.0)  # m


def clean(samples: Samples, scenario: type[Outline]) -> None:
    """Check the samples, cut them wherever they break, and resample them at the scenario's rate."""
    published, rate = samples.format != own.FORMAT, scenario.rate

    def has(*names: str) -> bool:
        return set(names) <= set(samples.frame)

    samples.put_in_order()
    checks.check_limits(samples, known_units=published)
    if has("lane_width"):
        _fill_lane_width(samples)
    for name in filter(has, ("speed", "lead_speed")):
        samples.frame[name] = np.maximum(samples[name], 0)  # sensors read a little below 0 at rest
    samples.cut_at_dropouts(rate, steady=not layout.is_lead_profile(samples.measured))
    if has("gap"):
        settle_contacts(samples)
    if has(*layout.FOLLOWING):
        checks.cut_at_new_leads(samples)
    if has("offset"):
        checks.cut_at_new_lanes(samples)
    samples.drop_short(_SHORTEST_TRACKED if published else 1 / rate)
    samples.resample(rate)
    if samples.format == "NGSIM":
        ngsim.smooth(samples)
    if has(*layout.FOLLOWING):
        checks.check_following(samples, known_units=published)
    if has("offset", "speed", "heading"):
        checks.check_heading(samples)
    elif has("offset", "speed") and "heading" in layout.columns_of(scenario):
        _derive_heading(samples)
    if has("wheel_angle"):
        checks.check_wheel(samples)


def _fill_lane_width(samples: Samples) -> None:
    """A tracker that loses a line must not cost the row its other measurements."""
    width = samples.frame["lane_width"]
    seen = width.where(width.between(*_LANE_WIDTHS))
    if 2 * seen.count() < (width > 0).sum():
        at = int(((width > 0) & seen.isna()).argmax())
        problem = f"{width.iloc[at]:g} m is no lane's width; add --unit lane_width=UNIT"
        raise samples.fault("lane_width", at, problem)
    if not seen.count():
        samples.frame = samples.frame.drop(columns="lane_width")
        samples.remarks.append("left out lane_width, which is never measured")
    elif unseen := int(seen.isna().sum()):
        filled = seen.groupby(samples["episode"]).ffill().groupby(samples["episode"]).bfill()
        samples.frame["lane_width"] = filled.fillna(seen.median())
        samples.remarks.append(f"took the lane width of {unseen:,} rows from their neighbours")


def _derive_heading(samples: Samples) -> None:
    """It must pass the checks of a recorded one, or the tidy file could not be read again."""
    drift = samples.slope("offset", _HEADING_REACH)
    samples.frame["heading"] = drift / np.maximum(samples["speed"], 1.0)
    if checks.heading_fits(samples):
        samples.remarks.append("derived the heading from offset and speed")
    else:
        del samples.frame["heading"]
        samples.remarks.append("derived no heading, as the offset moves more than the speed allows")
