import os
from pathlib import Path

import pytest
from helpers import simulate
from hypothesis import settings

from drivesim.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    if not os.environ.get("DRIVESIM_DATA"):
        pytest.skip("DRIVESIM_DATA is not set")
    return Path(os.environ["DRIVESIM_DATA"]).resolve()


@pytest.fixture(scope="session")
def following_file(tmp_path_factory):
    """Twelve simulated minutes of an IDM driver that differs from the shipped one."""
    driver = {"time_headway": 1.1, "standstill_gap": 3, "acceleration": 1.5, "deceleration": 2}
    path = tmp_path_factory.mktemp("recorded") / "following.csv"
    simulate(path, "car-following", "idm", episodes=24, speed=[5, 10, 20], driver=driver)
    return path


@pytest.fixture(scope="session")
def lane_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("recorded") / "lane.csv"
    simulate(path, "lane-keeping", "slqg", episodes=6)
    return path


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, and gives its exit code, output and errors."""
    monkeypatch.chdir(tmp_path)

    def command(text):
        with pytest.raises(SystemExit) as stopped:
            main(text.split())
        return stopped.value.code, *capsys.readouterr()

    return command


@pytest.fixture
def dummy_display(monkeypatch):
    import pygame

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    yield
    pygame.display.quit()


@pytest.fixture
def no_display(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
