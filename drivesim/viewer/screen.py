"""Windows, and the live picture of an env."""

import os
import sys

import numpy as np
import pygame
from numpy.typing import NDArray

from drivesim.data.drive import Drive
from drivesim.viewer.canvas import Canvas
from drivesim.viewer.frame import SIZE, draw_frame, duration


def open_window(size: tuple[int, int]) -> pygame.Surface | None:
    """A window, or None without a display. This starts pygame's video, and not its audio."""
    has_display = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")))
    if sys.platform.startswith("linux") and not has_display:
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
    window = pygame.display.get_surface()
    assert window is not None
    picture = canvas.surface
    place = fitted(picture.get_size())
    if place.size != window.get_size():
        window.fill("black")
    if place.size != picture.get_size():
        picture = pygame.transform.smoothscale(picture, place.size)
    window.blit(picture, place)
    pygame.display.flip()


class Screen:
    """Shows the latest step of a growing drive."""

    def __init__(self, *, windowed: bool) -> None:
        self.canvas = Canvas(SIZE)
        self.windowed = windowed
        self._open = windowed and open_window(SIZE) is not None
        self._clock = pygame.time.Clock()

    def show(self, drive: Drive, size: tuple[int, int] | None = None) -> NDArray[np.uint8] | None:
        """Draw the drive's last step. Without a window, return the pixels, scaled to `size`."""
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
        """Close the window, if there is one."""
        if self._open:
            pygame.display.quit()
            self._open = False
