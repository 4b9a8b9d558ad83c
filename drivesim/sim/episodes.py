"""How long the episodes are, how many there are, and how a recording is cut into them."""

import math
from functools import cached_property
from typing import ClassVar

from drivesim.core.outline import outline_named
from drivesim.data.recordings.dataset import Windows
from drivesim.sim.keywords import CommonKeywords
from drivesim.sim.values import (
    MAX_DURATION,
)

USUAL_EPISODES = 1000

_DRIVERS_PER_CASE = 50
_MOST_CASE_EPISODES = 100_000
_TIME_TO_RESOLVE = 120.0  # Seconds for which a crash case may go on after its recording ends.


class EpisodeSettings(CommonKeywords):
    """The part of `Settings` that lays out the episodes."""

    scenario: ClassVar[str]
    default_duration: ClassVar[float]  # s
    window_duration: ClassVar[float]  # Seconds in each episode that is cut from a recording.

    @cached_property
    def rate(self) -> int:
        """Steps per second."""
        return outline_named(self.scenario).rate

    @cached_property
    def steps(self) -> int:
        """The length of an episode. Windows of a recording shorten if none would fit."""
        if self.duration is not None:
            return max(1, round(self.duration * self.rate))
        if self.data is None:
            return round(self.default_duration * self.rate)
        if self.drives_cases:
            longest = int(self.data.lengths.max()) + round(_TIME_TO_RESOLVE * self.rate)
            return min(longest, round(MAX_DURATION * self.rate))
        if self.data.is_lead_profile and len(self.data.names) == 1:
            return min(int(self.data.lengths[0]), round(MAX_DURATION * self.rate))
        wanted = round(self.window_duration * self.rate) + self.warm_up_steps
        fitting = self.data.fitting_length(wanted, self.rate)
        # Short events of one length, such as near-crashes, are driven whole.
        return max(fitting, min(int(self.data.lengths.min()), wanted))

    @property
    def warm_up_steps(self) -> int:
        """Steps before the agent takes over from the recorded person."""
        return round(self.warm_up * self.rate)

    @property
    def lead_in_steps(self) -> int:
        """Steps that `evaluate` drives before an episode, to find the state that it starts in."""
        return 0

    @property
    def rows_per_episode(self) -> int:
        """How many cars an episode simulates. Each is a row of the batch."""
        return 1

    @property
    def has_person(self) -> bool:
        """Whether each episode has a recorded driver to compare with."""
        return self.data is not None and not self.data.is_lead_profile

    @property
    def drives_cases(self) -> bool:
        """Whether each episode of the recording is a crash case, driven until it is resolved."""
        return False

    @cached_property
    def windows(self) -> Windows | None:
        """The recording cut into episodes, if there is one."""
        if self.data is None:
            return None
        if self.drives_cases:
            windows = self.data.whole_episodes()
        else:
            windows = self.data.windows(self.steps, self.rate)
        return windows if self.window_seed is None else windows.shuffled(self.window_seed)

    @property
    def shortened(self) -> bool:
        """Whether a recording's windows had to be shorter than usual."""
        if self.data is None or self.drives_cases:
            return False
        if self.data.is_lead_profile and len(self.data.names) == 1:
            return False
        return self.duration is None and self.steps < self.window_duration * self.rate

    @property
    def usual_episodes(self) -> int:
        """How many episodes `evaluate` drives if the user does not say."""
        if self.windows is None or not (self.has_person or self.drives_cases):
            return USUAL_EPISODES
        windows = len(self.windows.starts)
        if self.has_person:
            return windows
        enough = max(_DRIVERS_PER_CASE, math.ceil(USUAL_EPISODES / windows))
        return windows * max(1, min(enough, _MOST_CASE_EPISODES // windows))
