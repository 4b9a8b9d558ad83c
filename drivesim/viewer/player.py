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


class Player:
    """Plays drives in the open window, and takes the keys that pause, step and seek."""

    def __init__(self, drives: Sequence[Drive]) -> None:
        self.drives, self.end = drives, duration(drives)
        incidents = {k / drive.rate for drive in drives for k in view_of(drive).incidents(drive)}
        self.events = sorted(incidents | {drive.time[-1] for drive in drives if drive.collided})
        self.time, self.speed = 0.0, 1.0
        self.paused, self.scrubbing, self.running = False, False, True
        self.canvas = Canvas(WINDOW)

    def seek(self, time: float) -> None:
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
        elif key in (pygame.K_n, pygame.K_p):
            later = [time for time in self.events if time > self.time + 1e-6]
            earlier = [time for time in reversed(self.events) if time < self.time - 1e-6]
            for time in (later if key == pygame.K_n else earlier)[:1]:
                self.paused = True
                self.seek(time)

    def _scrub(self, event: pygame.event.Event) -> None:
        place = fitted(WINDOW)
        x, y = (pygame.Vector2(event.pos) - place.topleft) * WINDOW[0] / place.width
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
        canvas, per_second = self.canvas, TRACK.width / max(self.end, 1e-9)
        canvas.box(BACKGROUND, (0, SIZE[1], *WINDOW))
        canvas.box(GRID, TRACK, 3)
        canvas.box(AGENTS[0], (*TRACK.topleft, self.time * per_second, TRACK.height), 3)
        for time in self.events:
            canvas.box(DANGER, (TRACK.left + time * per_second - 2, TRACK.top - 6, 4, 18))
        canvas.disc(INK, (TRACK.left + self.time * per_second, TRACK.centery), 8)
        canvas.text(
            "paused" if self.paused else f"{self.speed:g}×",
            (SIZE[0] - 14, TRACK.centery),
            "midright",
            15,
            INK,
        )
        canvas.text(_KEYS, (SIZE[0] // 2, WINDOW[1] - 18), "center")

    def run(self) -> None:
        pygame.key.set_repeat(300, 40)
        clock = pygame.time.Clock()
        while self.running:
            self.update(clock.tick(50) / 1000)
