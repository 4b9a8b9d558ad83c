"""What people do in platoons and on a ring. No shipped driver may be tuned to the predictions."""

from typing import Any, ClassVar

import numpy as np

from drivesim.core.longitudinal import CAR_LENGTH
from drivesim.core.types import Array, Floats, Ints, Records
from drivesim.sim.scorecard import Effect, Found, Scorecard, mean, median, ratio

_SETTLING = 160.0  # s that are left out at the start, as in the ring experiment.
_LONGEST_LAG = 5.0  # s that a wave may take from one car to the next.
_LEAST_WAVE = 0.1  # m/s; a smaller SD of speed is no wave.
_STERN, _TIAN = "Stern et al. 2018 (data)", "Tian et al. 2016 (abstract)"

_GAPS = {8: (7.5, 11.8, 22.3), 18: (19.0, 34.8, 55.2), 30: (17.4, 34.9, 47.5)}
"""By speed (m/s), the 10%, 50% and 90% of the gaps (m) of steady following in training files."""


def _wave_speed(speeds: Floats, spacing: float, rate: int) -> float:
    """How fast waves run backwards along the road (m/s), from speeds `[step, car]` on a ring."""
    waves = speeds - speeds.mean(axis=0)
    if waves.std() < _LEAST_WAVE:
        return np.nan
    ahead, lags = np.roll(waves, 1, axis=1), np.arange(1, round(_LONGEST_LAG * rate))
    likeness = [np.mean(waves[lag:] * ahead[:-lag]) for lag in lags]
    return float(spacing * rate / lags[np.argmax(likeness)] - speeds.mean())


def _slowing_growth(found: Found) -> float:
    """The growth of the waves over the rear half of the platoon, over that over the front half."""
    first, middle, last = np.nanmean(found["long"]["settled_sds"], axis=0)
    return float((last - middle) / (middle - first)) if middle > first else np.nan


def _near(key: str, label: str, measure: str, people: float, share: float) -> Effect:
    value = median("ring", measure)
    return Effect(
        key, label, value, (1 - share) * people, (1 + share) * people, f"{people:g}", _STERN
    )


class PlatoonScorecard(Scorecard):
    """The ring has the experiment's gaps of 7.9 m, and so is a little shorter than its 260 m."""

    episodes = 20
    conditions: ClassVar = {
        "ring": {"cars": 20, "ring": 20 * (7.9 + CAR_LENGTH), "duration": 400},
        "four cars": {"cars": 4, "speed": 22, "duration": 300, "episodes": 60},
        "long": {"cars": 25, "lead": "constant", "speed": 50 / 3.6, "duration": 400},
        **{
            f"steady {speed}": {
                "cars": 1,
                "lead": "constant",
                "speed": speed,
                "duration": 240,
                "episodes": 100,
            }
            for speed in _GAPS
        },
    }
    predictions = (
        Effect(
            "amplification",
            "Amplification of waves over four followers",
            ratio(mean("four cars", "last_wave_sd"), mean("four cars", "lead_wave_sd")),
            1.15,
            1.55,
            "1.2 to 1.55",
            "OpenACC (data)",
        ),
        _near("ring_speed", "Mean speed of 20 cars on a ring (m/s)", "settled_speed", 3.2, 0.2),
        _near("ring_speed_sd", "SD of speed on that ring (m/s)", "settled_sd", 0.85, 0.3),
        _near("ring_wave_speed", "Speed of its waves, backwards (m/s)", "wave_speed", 3.4, 0.3),
        Effect(
            "slowing_growth",
            "Growth of speed SD along 25 cars: rear half over front half",
            _slowing_growth,
            0,
            1,
            "it grows, ever more slowly",
            _TIAN,
        ),
    )
    effects = tuple(
        Effect(
            f"gap_at_{speed}",
            f"Gap in equilibrium at {speed} m/s (m)",
            median(f"steady {speed}", "settled_gap"),
            low,
            high,
            f"{usual:.0f}",
            "the training files (data)",
        )
        for speed, (low, usual, high) in _GAPS.items()
    )

    def observe(self, steps: Records, lengths: Ints, settings: Any) -> dict[str, Array]:
        """Measures of the time after the platoon has settled. They are NaN after a collision."""
        cars, first = settings.rows_per_episode, round(_SETTLING * settings.rate)
        episodes = len(lengths) // cars
        found = {
            name: np.full(episodes, np.nan)
            for name in ("settled_speed", "settled_sd", "settled_gap", "wave_speed")
        }
        found["settled_sds"] = np.full((episodes, 3), np.nan)
        for episode in np.flatnonzero(lengths[::cars] == settings.steps):
            own = steps[min(first, settings.steps) :, episode * cars : (episode + 1) * cars]
            speeds = own["speed"]
            found["settled_speed"][episode] = speeds.mean()
            found["settled_sd"][episode] = speeds.std()
            found["settled_gap"][episode] = own["gap"].mean()
            found["settled_sds"][episode] = speeds.std(axis=0)[[0, cars // 2, -1]]
            if settings.ring is not None:
                found["wave_speed"][episode] = _wave_speed(
                    speeds, settings.ring / cars, settings.rate
                )
        return found
