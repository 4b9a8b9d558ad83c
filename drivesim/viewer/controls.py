"""What a person does with the keyboard or a game controller."""

import pygame

_LEFT = (pygame.K_LEFT, pygame.K_a)
_RIGHT = (pygame.K_RIGHT, pygame.K_d)
_UP = (pygame.K_UP, pygame.K_w)
_DOWN = (pygame.K_DOWN, pygame.K_s)
_ANSWERS = {pygame.K_1: "1", pygame.K_KP1: "1", pygame.K_2: "2", pygame.K_KP2: "2"}
_ANSWER_BUTTONS = {2: "1", 3: "2"}
_LOOK_BUTTON = 0
_DEAD_ZONE = 0.08  # A stick at rest reports up to this share of its travel.


class Controls:
    """The keys, buttons and stick as they were at the last `poll`."""

    def __init__(self) -> None:
        self.quit = False
        self.answers: list[str] = []  # the digits typed for the task, until the reader clears them
        self._held: set[int] = set()
        self._buttons: set[int] = set()
        self._axes = [0.0, 0.0]
        # An opened controller sends events only while a reference to it is kept.
        self._controllers: list[pygame.joystick.JoystickType] = []
        pygame.joystick.init()

    def poll(self) -> None:
        """Take in all the events that are waiting."""
        for event in pygame.event.get():
            is_escape = event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE
            if event.type == pygame.QUIT or is_escape:
                self.quit = True
            elif event.type == pygame.KEYDOWN:
                self._held.add(event.key)
                if event.key in _ANSWERS:
                    self.answers.append(_ANSWERS[event.key])
            elif event.type == pygame.KEYUP:
                self._held.discard(event.key)
            elif event.type == pygame.JOYDEVICEADDED:
                self._controllers.append(pygame.Joystick(event.device_index))
            elif event.type == pygame.JOYBUTTONDOWN:
                self._buttons.add(event.button)
                if event.button in _ANSWER_BUTTONS:
                    self.answers.append(_ANSWER_BUTTONS[event.button])
            elif event.type == pygame.JOYBUTTONUP:
                self._buttons.discard(event.button)
            elif event.type == pygame.JOYAXISMOTION and event.axis < len(self._axes):
                self._axes[event.axis] = -event.value if abs(event.value) > _DEAD_ZONE else 0.0

    def _axis(self, number: int, more: tuple[int, ...], less: tuple[int, ...]) -> float:
        """From -1 to 1: by the keys while they ask for a direction, else by the stick."""
        keys = bool(self._held.intersection(more)) - bool(self._held.intersection(less))
        return keys or self._axes[number]

    @property
    def left(self) -> float:
        """How far the person steers, from -1 for right to 1 for left."""
        return self._axis(0, _LEFT, _RIGHT)

    @property
    def forward(self) -> float:
        """The pedals, from -1 for the brake to 1 for the accelerator."""
        return self._axis(1, _UP, _DOWN)

    @property
    def looking_away(self) -> bool:
        """Whether the person asks to see the display."""
        return pygame.K_SPACE in self._held or _LOOK_BUTTON in self._buttons
