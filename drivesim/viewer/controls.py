"""What a person does with the keyboard or a game controller."""

from typing import Any

import pygame

_LEFT, _RIGHT = (pygame.K_LEFT, pygame.K_a), (pygame.K_RIGHT, pygame.K_d)
_UP, _DOWN = (pygame.K_UP, pygame.K_w), (pygame.K_DOWN, pygame.K_s)
_ANSWERS = {pygame.K_1: "1", pygame.K_KP1: "1", pygame.K_2: "2", pygame.K_KP2: "2"}
_LOOK_BUTTON, _ANSWER_BUTTONS = 0, {2: "1", 3: "2"}
_DEAD_ZONE = 0.08


class Controls:
    """The keys, buttons and stick as they were at the last `poll`."""

    def __init__(self) -> None:
        self.quit = False
        self.answers: list[str] = []
        self._held: set[int] = set()
        self._buttons: set[int] = set()
        self._axes = [0.0, 0.0]
        self._pads: list[Any] = []  # an opened controller reports only while it is kept
        pygame.joystick.init()

    def poll(self) -> None:
        for event in pygame.event.get():
            if event.type == pygame.QUIT or (
                event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE
            ):
                self.quit = True
            elif event.type == pygame.KEYDOWN:
                self._held.add(event.key)
                self.answers += _ANSWERS.get(event.key, "")
            elif event.type == pygame.KEYUP:
                self._held.discard(event.key)
            elif event.type == pygame.JOYDEVICEADDED:
                self._pads.append(pygame.Joystick(event.device_index))
            elif event.type == pygame.JOYBUTTONDOWN:
                self._buttons.add(event.button)
                self.answers += _ANSWER_BUTTONS.get(event.button, "")
            elif event.type == pygame.JOYBUTTONUP:
                self._buttons.discard(event.button)
            elif event.type == pygame.JOYAXISMOTION and event.axis < len(self._axes):
                self._axes[event.axis] = -event.value * (abs(event.value) > _DEAD_ZONE)

    def _axis(self, number: int, more: tuple[int, ...], less: tuple[int, ...]) -> float:
        keys = bool(self._held.intersection(more)) - bool(self._held.intersection(less))
        return keys or self._axes[number]

    @property
    def left(self) -> float:
        return self._axis(0, _LEFT, _RIGHT)

    @property
    def forward(self) -> float:
        return self._axis(1, _UP, _DOWN)

    @property
    def looking_away(self) -> bool:
        return pygame.K_SPACE in self._held or _LOOK_BUTTON in self._buttons
