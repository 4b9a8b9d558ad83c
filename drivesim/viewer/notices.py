"""What a frame announces over its scene: warnings, interventions, collisions and who drives."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from drivesim.sim.assistance.systems import (
    ATTENTION_WARNING,
    TAKEOVER_REQUEST,
    URGENT_WARNING,
    WARNINGS,
)
from drivesim.sim.scenario import scenario_named
from drivesim.viewer.canvas import BACKGROUND, BELIEF, DANGER, INK, PERSON, Canvas, shortened
from drivesim.viewer.moment import Moment
from drivesim.viewer.status import draw_status
from drivesim.viewer.view import View

_URGENT = TAKEOVER_REQUEST | URGENT_WARNING
_HOLD = 0.5  # s for which a notice stays, so that even the briefest can be read
_CRASH_HOLD = 1.01  # s for which one driver's crash tints a scene in which another drives on


def _recent_bits(moment: Moment, column: str) -> int:
    """The bits of a column that were set at any step of the last `_HOLD` seconds."""
    if column not in moment.drive:
        return 0
    return int(np.bitwise_or.reduce(moment.drive[column][moment.recent(_HOLD)], axis=None))


def _notices(view: View, moment: Moment) -> Iterator[tuple[str, str, str]]:
    """Each notice's text, the colour of its badge, and the colour of its letters."""
    if moment.collided:
        yield f"COLLISION: {view.impact_text(moment)}", DANGER, INK
        return
    warnings = _recent_bits(moment, "warning")
    if warnings & URGENT_WARNING:
        warnings &= ~ATTENTION_WARNING
    for bit, name in WARNINGS.items():
        if warnings & bit:
            yield (f"⚠ {name}", DANGER, INK) if bit & _URGENT else (f"⚠ {name}", BELIEF, BACKGROUND)
    for index, control in enumerate(scenario_named(moment.drive.scenario).controls):
        if _recent_bits(moment, "intervening") & (1 << index):
            yield f"Assistance has the {control.part or control.name}", PERSON, BACKGROUND


def announce(
    canvas: Canvas, view: View, moments: Sequence[Moment], time: float, is_live: bool
) -> None:
    """Draw the notices of each drive. Where two share a scene, each notice says whose it is.

    A person who drives live is not told of a silent failure.
    """
    scenes = [view.scene_of(slot, len(moments)) for slot in range(len(moments))]
    lines_used = Counter[tuple[int, int]]()  # by the corner of each scene
    for slot, (moment, scene) in enumerate(zip(moments, scenes, strict=True)):
        shared = scenes.count(scene) > 1
        is_news = time < moment.time + _CRASH_HOLD or all(other.collided for other in moments)
        if moment.collided and (is_news or not shared):
            canvas.veil(DANGER, scene, 0.16)
            canvas.box(DANGER, scene, 0, 6)
        who = f"{shortened(moment.drive.agent, 16)} · " if shared else ""
        draw_status(canvas, moment, scene, who, scenes[:slot].count(scene), is_live)
        for text, colour, ink in _notices(view, moment):
            size = 22 if scene.width > 800 else 17
            place = scene.centerx, scene.top + size * (1.6 + 2.1 * lines_used[scene.topleft])
            canvas.pill(who + text, place, colour, ink, size)
            lines_used[scene.topleft] += 1
