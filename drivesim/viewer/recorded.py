"""The episodes of a recording as drives."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from drivesim.core.errors import DrivesimError
from drivesim.data.drive import Drive
from drivesim.data.recordings.dataset import Dataset
from drivesim.drivers.loading import load_agent
from drivesim.evaluation.episodes.again import drive_again
from drivesim.evaluation.episodes.comparison import Participant
from drivesim.evaluation.measure import ends_in_collision, measure_episodes, measures_for
from drivesim.sim.measures import Measures
from drivesim.sim.values import MAX_DURATION
from drivesim.viewer.frame import view_of


def _pick(data: Dataset, episode: int | str, measures: Measures) -> int:
    """The index of an episode that is given by its name, by its number from 0, or as "worst"."""
    if str(episode) in data.names:
        return data.names.index(str(episode))
    if episode == "worst":
        table, _ = measure_episodes(data, measures)
        return int(measures.severity(dict(table)).argmax())
    if str(episode).isdecimal() and int(episode) < len(data.names):
        return int(episode)
    raise DrivesimError(
        f"{data.source} has no episode {episode}; give worst, a number from 0 to "
        f"{len(data.names) - 1}, or a name such as {data.names[0]}"
    )


def _persons_drive(data: Dataset, index: int, measures: Measures) -> Drive:
    """One episode as it was recorded."""
    columns = data.episode(index)
    return Drive(
        scenario=data.scenario,
        rate=measures.settings.rate,
        columns=columns,
        scenery=measures.recorded_scenery(columns),
        collided=bool(ends_in_collision(data, measures)[index]),
        agent=data.drivers[index] if data.drivers else "recorded",
        title=f"episode {data.names[index]}",
    )


def _drives_of_people(
    data: Dataset, episode: int | str, people: Sequence[str], settings: dict[str, Any]
) -> list[Drive]:
    """One episode as each of the file's named drivers drove it. The first driver picks it."""
    measures = measures_for(data, settings, driven=False)
    drives = []
    for person in people:
        own = data.subset(np.flatnonzero(np.array(data.drivers) == person))
        own = replace(own, names=[name.removeprefix(f"{person}/") for name in own.names])
        index = _pick(own, episode, measures)
        drives.append(_persons_drive(own, index, measures))
        episode = own.names[index]
    return drives


def recorded_drives(
    source: Any, episode: int | str, agents: Sequence[Any], settings: dict[str, Any]
) -> list[Drive]:
    """The drives of one episode of a recording.

    A driver that the file names is shown as recorded. Any other agent drives the episode itself.
    """
    data = Dataset.of(source)
    data.require_whole()
    if agents and all(agent in (data.drivers or ()) for agent in agents):
        return _drives_of_people(data, episode, agents, settings)

    measures = measures_for(data, settings, driven=bool(agents))
    index = _pick(data, episode, measures)
    person = _persons_drive(data, index, measures)
    if not agents:
        return [person]
    scene = measures.settings.replace(
        data=data.subset([index]), duration=min(person.time[-1], MAX_DURATION)
    )
    drives = []
    for agent in map(load_agent, agents):
        batch = Participant.of(agent, scene).batch(0, range(1))
        drive, _ = drive_again(batch, [0])[0]
        drives.append(replace(drive, agent=agent.name, title=person.title))
    if len(drives) == 1 and not view_of(person).shows_person:  # A frame has room for two drives.
        drives.append(person)
    return drives
