"""Windows, and the live picture of an env."""

import os
import sys

import numpy as np
import pygame

from drivesim.data.drive import Drive
from drivesim.viewer.canvas import Canvas
from drivesim.viewer.frame import SIZE, draw_frame, duration


def open_window(size: tuple[int, int]) -> pygame.Surface | None:
    """A window, or None without a display. Only video starts, so audio stays silent."""
    named = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")))
    if sys.platform.startswith("linux") and not named:
        return None
    try:
        pygame.display.init()
    except pygame.error:
        return None
    if is_invisible() and not os.environ.get("SDL_VIDEODRIVER"):
        pygame.display.quit()
        return None
    pygame.display.set_caption("drivesim")
    return pygame.display.set_mode(size, 0 if is_invisible() else pygame.RESIZABLE)


def is_invisible() -> bool:
    """Whether SDL draws to no real display."""
    return pygame.display.get_driver() in ("dummy", "offscreen")


def fitted(size: tuple[int, int]) -> pygame.Rect:
    """Where a picture of this size goes in the window, keeping its shape."""
    return pygame.Rect((0, 0), size).fit(pygame.Rect((0, 0), pygame.display.get_window_size()))


def present(canvas: Canvas) -> None:
    """Show the canvas in the window, scaled to fit."""
    window, place = pygame.display.get_surface(), fitted(canvas.surface.get_size())
    assert window is not None
    picture = canvas.surface
    if place.size != window.get_size():
        window.fill("black")
    window.blit(
        picture
        if place.size == picture.get_size()
        else pygame.transform.smoothscale(picture, place.size),
        place,
    )
    pygame.display.flip()


class Screen:
    """Shows the latest step of a growing drive."""

    def __init__(self, *, windowed: bool) -> None:
        self.canvas, self.windowed = Canvas(SIZE), windowed
        self._open = windowed and open_window(SIZE) is not None
        self._clock = pygame.time.Clock()

    def show(self, drive: Drive, size: tuple[int, int] | None = None) -> np.ndarray | None:
        if not self.windowed:
            draw_frame(self.canvas, [drive], duration([drive]))
            return self.canvas.pixels(size)
        if self._open and pygame.display.get_init():
            draw_frame(self.canvas, [drive], duration([drive]))
            present(self.canvas)
            self._clock.tick(0 if is_invisible() else drive.rate)
            if pygame.event.peek(pygame.QUIT):
                self.close()
        return None

    def close(self) -> None:
        if self._open:
            pygame.display.quit()
            self._open = False
