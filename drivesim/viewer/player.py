"""The interactive replay window."""

from collections.abc import Sequence

import pygame

from drivesim.data.drive import Drive
from drivesim.viewer.canvas import AGENTS, BACKGROUND, DANGER, GRID, INK, Canvas
from drivesim.viewer.frame import SIZE, draw_frame, duration, view_of
from drivesim.viewer.screen import fitted, present

WINDOW = (SIZE[0], SIZE[1] + 56)
TRACK = pygame.Rect(20, SIZE[1] + 10, SIZE[0] - 110, 6)
_SPEEDS = (0.125, 0.25, 0.5, 1, 2, 4, 8)
_KEYS = (
    "Space pause    ← → step    ↑ ↓ speed    N / P next / previous departure or collision    "
    "Home restart    drag to scrub    Esc quit"
)


def _event_times(drives: Sequence[Drive]) -> list[float]:
    """The times (s) of the collisions and other incidents that the player can jump to."""
    times: set[float] = set()
    for drive in drives:
        times.update(step / drive.rate for step in view_of(drive).incidents(drive))
        if drive.collided:
            times.add(drive.time[-1])
    return sorted(times)


class Player:
    """Plays drives in the open window, and takes the keys that pause, step and seek."""

    def __init__(self, drives: Sequence[Drive]) -> None:
        self.drives = drives
        self.end = duration(drives)  # s
        self.events = _event_times(drives)
        self.time = 0.0  # s
        self.speed = 1.0  # a factor on real time
        self.paused = False
        self.scrubbing = False  # whether the mouse drags the time along the track
        self.running = True
        self.canvas = Canvas(WINDOW)

    def seek(self, time: float) -> None:
        """Go to this time (s), or to the nearer end of the drives."""
        self.time = min(max(time, 0.0), self.end)

    def _press(self, key: int) -> None:
        rate = self.drives[0].rate
        if key in (pygame.K_ESCAPE, pygame.K_q):
            self.running = False
        elif key == pygame.K_SPACE:
            self.paused = not self.paused
            if not self.paused and self.time >= self.end:
                self.seek(0)
        elif key in (pygame.K_LEFT, pygame.K_RIGHT):
            self.paused = True
            self.seek((round(self.time * rate) + (1 if key == pygame.K_RIGHT else -1)) / rate)
        elif key in (pygame.K_UP, pygame.K_DOWN):
            wanted = self.speed * (2 if key == pygame.K_UP else 0.5)
            self.speed = wanted if wanted in _SPEEDS else self.speed
        elif key == pygame.K_HOME:
            self.seek(0)
        elif key == pygame.K_n:
            self._pause_at_first([time for time in self.events if time > self.time + 1e-6])
        elif key == pygame.K_p:
            self._pause_at_first([time for time in self.events[::-1] if time < self.time - 1e-6])

    def _pause_at_first(self, times: Sequence[float]) -> None:
        if times:
            self.paused = True
            self.seek(times[0])

    def _scrub(self, event: pygame.event.Event) -> None:
        """Follow the mouse along the track while its left button is held."""
        shown = fitted(WINDOW)
        x, y = (pygame.Vector2(event.pos) - shown.topleft) * WINDOW[0] / shown.width
        if event.type != pygame.MOUSEMOTION and event.button == pygame.BUTTON_LEFT:
            self.scrubbing = event.type == pygame.MOUSEBUTTONDOWN and y >= SIZE[1] - 6
        if self.scrubbing:
            self.seek((x - TRACK.left) / TRACK.width * self.end)

    def update(self, elapsed: float) -> None:
        """Handle waiting events, let `elapsed` seconds pass, and draw."""
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                self.running = False
            elif event.type == pygame.KEYDOWN:
                self._press(event.key)
            elif event.type in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP, pygame.MOUSEMOTION):
                self._scrub(event)
        if not (self.paused or self.scrubbing):
            self.seek(self.time + elapsed * self.speed)
            self.paused = self.time >= self.end
        draw_frame(self.canvas, self.drives, self.time)
        self._draw_controls()
        present(self.canvas)

    def _draw_controls(self) -> None:
        canvas = self.canvas
        per_second = TRACK.width / max(self.end, 1e-9)  # pixels
        canvas.box(BACKGROUND, (0, SIZE[1], *WINDOW))
        canvas.box(GRID, TRACK, 3)
        canvas.box(AGENTS[0], (*TRACK.topleft, self.time * per_second, TRACK.height), 3)
        for time in self.events:
            canvas.box(DANGER, (TRACK.left + time * per_second - 2, TRACK.top - 6, 4, 18))
        canvas.disc(INK, (TRACK.left + self.time * per_second, TRACK.centery), 8)
        status = "paused" if self.paused else f"{self.speed:g}×"
        canvas.text(status, (SIZE[0] - 14, TRACK.centery), "midright", 15, INK)
        canvas.text(_KEYS, (SIZE[0] // 2, WINDOW[1] - 18), "center")

    def run(self) -> None:
        """Play until the user quits."""
        pygame.key.set_repeat(300, 40)
        clock = pygame.time.Clock()
        while self.running:
            self.update(clock.tick(50) / 1000)
