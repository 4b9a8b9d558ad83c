"""The simulated drives that AIDA is tuned on, for what recordings lack. No person drove these.

The follower's columns of such a window only carry its start and the lead's motion.
"""

from typing import Any

import numpy as np

from drivesim.core.gaze import ROAD, TARGETS
from drivesim.core.longitudinal import follow
from drivesim.core.types import Floats, Ints
from drivesim.drivers.aida import body
from drivesim.drivers.following.fit.windows import Following
from drivesim.drivers.following.timing import DT, RATE
from drivesim.scenarios.car_following.settings import CarFollowingSettings
from drivesim.scenarios.car_following.simulation import CarFollowingSimulation

_TOP_SPEED = 39.0  # m/s


def _log_uniform(low: float, high: float, count: int, rng: np.random.Generator) -> Floats:
    return np.exp(rng.uniform(np.log(low), np.log(high), count))


def _glances(steps: int, count: int, share: float, rng: np.random.Generator) -> Ints:
    """Gaze `[steps + 1, count]`: glances of up to 3 s at one display, in a `share` of windows."""
    look, glance = rng.integers((4, 4), (30, 31), (count, 2)).T
    phase = (np.arange(steps + 1)[:, None] + rng.integers(look)) % (look + glance)
    display = rng.choice(np.arange(1, len(TARGETS)), count, p=(0.25, 0.25, 0.5))
    return np.where((rng.random(count) < share) & (phase >= look), display, ROAD).astype(np.int8)


def _crawling(speed: Floats, share: float, rng: np.random.Generator) -> Floats:
    """Speeds of leads that stand, except for a `share` that are much slower than the follower."""
    crawl = speed * rng.uniform(0, 0.6, len(speed))
    return np.where(rng.random(len(speed)) < share, crawl, 0.0)


def _behind(lead: Floats, speed: Floats, gap: Floats, gaze: Ints) -> Following:
    """Windows that start at this speed and gap behind leads with speeds `[steps + 1, count]`."""
    opening = (lead[1:] + lead[:-1]) / 2 - speed
    gaps = gap + np.vstack([np.zeros_like(gap), np.cumsum(opening, axis=0) * DT])
    columns = (gaps, np.broadcast_to(speed, lead.shape), lead)
    return Following._make([*(column.astype(np.float32) for column in columns), gaze])


def _lead_speeds(count: int, steps: int, rng: np.random.Generator, **settings: Any) -> Floats:
    """Speeds `[steps + 1, count]` of the env's own leads after 5 s, from training episodes."""
    seed, skipped = int(rng.integers(2**62)), 5 * RATE
    scene = CarFollowingSettings.checked({"duration": (skipped + steps) / RATE, **settings})
    simulation = CarFollowingSimulation(scene, count)
    simulation.configure(through_contact=True)
    simulation.reset(np.arange(count), range(seed, seed + count))
    speeds = []
    for _ in range(skipped + steps):
        simulation.step(np.zeros((count, 1)), (count,))
        speeds.append(simulation.cars["lead_speed"].copy())
    return np.array(speeds[skipped - 1 :])


def traffic(count: int, steps: int, rng: np.random.Generator) -> Following:
    """The env's traffic from 0 to 39 m/s and its queues, with followers in varied starts."""
    queues = count // 6
    open_road = _lead_speeds(count - queues, steps, rng, speed=np.linspace(0, _TOP_SPEED, 200))
    lead = np.hstack([open_road, _lead_speeds(queues, steps, rng, lead="stop-and-go")])
    speed = np.maximum(lead[0] + rng.normal(0, 1.5, count) * rng.choice([0.5, 1, 2], count), 0)
    gap = 1.5 + speed * _log_uniform(0.7, 3.5, count, rng) + np.maximum(speed - lead[0], 0) ** 2 / 3
    gap += np.where(rng.random(count) < 0.3, rng.exponential(15, count), 0)
    return _behind(lead, speed, gap, _glances(steps, count, 0.3, rng))


def steady(count: int, steps: int, rng: np.random.Generator) -> Following:
    """Leads that hold their speed, to learn where to settle and that a glance is no alarm."""
    speed = _TOP_SPEED * rng.random(count) ** 1.3
    gap = 2 + speed * _log_uniform(0.5, 5, count, rng) + rng.exponential(2, count)
    return _behind(np.tile(speed, (steps + 1, 1)), speed, gap, _glances(steps, count, 0.4, rng))


def emergencies(count: int, steps: int, rng: np.random.Generator) -> Following:
    """Leads that brake to a stop at 2.5 to 8 m/s², and a fifth that stand or crawl close ahead."""
    speed = rng.uniform(3, 36, count)
    braking_for = np.maximum(np.arange(steps + 1)[:, None] * DT - rng.uniform(0.3, 4, count), 0)
    lead = np.maximum(speed - rng.uniform(2.5, 8, count) * braking_for, 0)
    gap = 1 + speed * _log_uniform(0.7, 4.2, count, rng)

    is_slow = rng.random(count) < 0.2
    crawl = _crawling(speed, 0.4, rng)
    room = (speed - crawl) * rng.uniform(1, 4, count) + (speed - crawl) ** 2 / 12 + 2
    lead, gap = np.where(is_slow, crawl, lead), np.where(is_slow, room, gap)
    return _behind(lead, speed, gap, _glances(steps, count, 0.25, rng))


def approaches(count: int, steps: int, rng: np.random.Generator) -> Following:
    """Leads that stand or crawl far ahead, at 4 to 14 s to collision."""
    speed = rng.uniform(2, 37, count)
    crawl = _crawling(speed, 0.25, rng)
    closing = speed - crawl
    gap = 3 + np.maximum(closing * rng.uniform(4, 14, count), closing**2 / 5.5)
    lead = np.tile(crawl, (steps + 1, 1))
    return _behind(lead, speed, gap, np.zeros(lead.shape, np.int8))


def gentle_stops(count: int, steps: int, rng: np.random.Generator) -> Following:
    """Leads that slow towards a stop at 0.6 to 3.5 m/s². Most reach it within the window."""
    deceleration = _log_uniform(0.6, 3.5, count, rng)
    speed = deceleration * steps * DT * rng.uniform(0.3, 0.95, count)
    speed = np.where(rng.random(count) < 0.3, rng.uniform(10, 32, count), np.minimum(speed, 32))
    lead = np.maximum(speed - deceleration * np.arange(steps + 1)[:, None] * DT, 0)
    gap = 2 + speed * _log_uniform(0.8, 2.5, count, rng)
    return _behind(lead, speed, gap, np.zeros(lead.shape, np.int8))


def varied(events: Following, steps: int, rng: np.random.Generator) -> Following:
    """Recorded near-crashes at other speeds of both cars, continued steadily to `steps`."""
    faster = np.where(rng.random(events.size) < 0.5, rng.exponential(3, events.size), 0)
    gap, speed, lead_speed, gaze = (column[: steps + 1] for column in events)
    columns = (gap, speed + faster.astype(np.float32), lead_speed + faster.astype(np.float32), gaze)
    missing = (0, steps + 1 - len(gap)), (0, 0)
    return Following._make(np.pad(column, missing, mode="edge") for column in columns)


def driven_simply(windows: Following) -> Following:
    """The same leads, followed by a plain rule that brakes as hard as it must."""
    gap, speed, travel = windows.gap.copy(), windows.speed.copy(), windows.lead_travel
    usual = (gap[0] / body.settled_gap(speed[0])).clip(0.5, 2)
    for step, lead_speed in enumerate(windows.lead_speed[:-1]):
        closing, room = speed[step] - lead_speed, np.maximum(gap[step] - 1.5, 0.1)
        cruising = 0.03 * (gap[step] - usual * body.settled_gap(speed[step])) - 0.35 * closing
        needed = np.maximum(closing, 0) ** 2 / (2 * room)
        demand = np.where(needed > 0.7, np.minimum(cruising, -2.5 * needed), cruising).clip(-8.5, 2)
        gap[step + 1], speed[step + 1], _ = follow(gap[step], speed[step], demand, travel[step], DT)
    return windows._replace(gap=np.maximum(gap, 0), speed=speed)
