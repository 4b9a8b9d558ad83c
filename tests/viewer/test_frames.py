import os

import gymnasium as gym
import imageio_ffmpeg
import numpy as np
import pygame
import pytest
from helpers import FOLLOWING, IDS, LANE, LANE_V2, contents, following_table, python, started

import drivesim
from drivesim.viewer import canvas as colours
from drivesim.viewer import video
from drivesim.viewer.canvas import Canvas
from drivesim.viewer.frame import SIZE, draw_frame
from drivesim.viewer.replay import load_drives


def frame(drives, time, prompt=None):
    canvas = Canvas(SIZE)
    draw_frame(canvas, drives, time, prompt)
    return canvas.pixels()


def pixels_of(picture, colour):
    return (np.abs(picture.astype(int) - pygame.Color(colour)[:3]).sum(-1) < 12).sum()


@pytest.fixture(scope="module")
def lane():
    return drivesim.evaluate("lane-keeping", ["slqg", "idle"], episodes=4, duration=20)


@pytest.mark.parametrize("driver", [None, "dummy"])
def test_a_headless_server_gets_real_frames_and_no_noise(driver, no_display):
    script = (
        "import drivesim, gymnasium as gym\n"
        "for mode in ('human', 'rgb_array'):\n"
        f"    env = gym.make({LANE_V2!r}, render_mode=mode); env.reset()\n"
        "    picture = env.render(); env.close()\n"
        "assert picture.shape == (720, 1280, 3) and picture.std() > 20"
    )
    done = python("-c", script, env=os.environ | ({"SDL_VIDEODRIVER": driver} if driver else {}))
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize("env_id", IDS)
def test_a_new_episode_shows_nothing_of_the_last(env_id):
    used, fresh = (
        started(env_id, 1, render_mode="rgb_array"),
        started(env_id, 2, render_mode="rgb_array"),
    )
    for _ in range(10):
        used.step(used.action_space.high)
    before = used.render()
    used.reset(seed=2)
    assert np.array_equal(used.render(), fresh.render())
    assert not np.array_equal(used.render(), before)
    rows = gym.make_vec(env_id, 2, render_mode="rgb_array")
    rows.reset(seed=1)
    assert np.array_equal(rows.render()[1], fresh.render())


def test_the_live_picture_is_the_replays(lane):
    env = started(LANE_V2, 0, {"episode": 1}, render_mode="rgb_array", duration=20)
    for _ in range(50):
        env.step([0, 0])
    assert np.array_equal(env.render()[52:], frame([lane.drive(1, "idle")], 2)[52:])


def test_the_road_fades_and_the_display_lights_during_a_glance(lane):
    drive = lane.drive(0)
    held = np.convolve(drive["gaze"] > 0, np.ones(8))[: len(drive)]
    on, off = (frame([drive], (np.flatnonzero(held[8:] == count)[0] + 8) / 25) for count in (0, 8))
    road, screen = np.s_[60:300, 100:800], np.s_[350:460, 630:840]
    assert off[road].mean() < 0.5 * on[road].mean()
    assert pixels_of(off[screen], colours.AWAY) > 1000 > pixels_of(on[screen], colours.AWAY)


def test_belief_overlay_and_collision_show_only_when_there_is_one(lane):
    human, idle = lane.drives(lane.pick("worst", "idle"), ["slqg", "idle"])
    assert (
        pixels_of(frame([human], 2), colours.BELIEF)
        > 50
        > pixels_of(frame([idle], 2), colours.BELIEF)
    )
    assert (
        pixels_of(frame([human, idle], 2), colours.AGENTS[1])
        > 500
        > pixels_of(frame([human], 2), colours.AGENTS[1])
    )
    assert (
        pixels_of(frame([idle], 99), colours.DANGER)
        > 20_000
        > pixels_of(frame([idle], 1), colours.DANGER)
    )


def test_the_ghost_and_aidas_mind_are_drawn():
    result = drivesim.evaluate("car-following", ["aida", "idm"], data=following_table(15))
    aida, idm = (frame([drive], 10) for drive in result.drives(0, ["aida", "idm"]))
    assert pixels_of(idm, colours.PERSON) > 500
    mind = np.s_[330:490, 940:1260]
    assert (aida[mind][..., 0] > 150).sum() > 200
    assert pixels_of(idm[:, 900:], colours.AGENTS[0]) > 200  # the strips take the freed room


@pytest.mark.parametrize("name", ["clip.mp4", "clip.gif"])
def test_ten_seconds_of_driving_are_ten_seconds_of_video(tmp_path, name):
    result = drivesim.evaluate("car-following", "idm", episodes=1, duration=10)
    drivesim.replay(result, video=tmp_path / name, width=320)
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / name) == (
        250,
        pytest.approx(10, abs=0.1),
    )
    assert [path.name for path in contents(tmp_path)] == [name]


@pytest.mark.parametrize(("env_id", "rate"), [(LANE, 25), (FOLLOWING, 10)])
def test_record_video_runs_in_real_time(tmp_path, env_id, rate):
    pytest.importorskip("moviepy")
    env = gym.wrappers.RecordVideo(
        gym.make(env_id, render_mode="rgb_array", duration=1), str(tmp_path / "videos")
    )
    env.reset(seed=0)
    for _ in range(rate):
        env.step(np.zeros(env.action_space.shape))
    env.close()
    assert imageio_ffmpeg.count_frames_and_secs(next(tmp_path.rglob("*.mp4")))[1] == pytest.approx(
        1, abs=1.5 / rate
    )


def test_a_still_has_the_frames_own_pixels(lane, tmp_path):
    drivesim.replay(lane, 2, video=tmp_path / "100%d.png", start=5)
    saved = pygame.surfarray.array3d(pygame.image.load(tmp_path / "100%d.png")).swapaxes(0, 1)
    assert np.abs(saved.astype(int) - frame(lane.drives(2), 5)).max() <= 2


@pytest.mark.parametrize("name", ["clip.mp4", "clip.gif"])
def test_a_player_shows_the_frames_in_their_order_and_colours(lane, tmp_path, name):
    drivesim.replay(lane, 2, video=tmp_path / name, start=5, end=5.4)
    _, *played = imageio_ffmpeg.read_frames(tmp_path / name)
    drawn = [frame(lane.drives(2), 5 + count / 25).ravel()[::7] for count in range(1, 11)]
    assert len(played) == len(drawn)
    for index, data in enumerate(played):
        errors = np.abs(np.frombuffer(data, np.uint8)[::7].astype(np.int16) - drawn).mean(axis=1)
        assert errors.argmin() == index
        assert errors.min() < 3


@pytest.mark.parametrize("name", ["clip.mp4", "clip.gif", "clip.png"])
def test_a_file_that_lacks_room_for_its_last_byte_leaves_the_earlier_one(lane, tmp_path, name):
    resource = pytest.importorskip("resource")
    drives, path = lane.drives(0), tmp_path / name
    video.write_video(drives, path, end=0.4, width=320)
    size = path.stat().st_size
    path.write_text("earlier")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size - 1, before[1]))
    try:
        with pytest.raises(drivesim.DrivesimError, match="could not write the video"):
            video.write_video(drives, path, end=0.4, width=320)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert [file.read_text() for file in contents(tmp_path)] == ["earlier"]


def test_recordings_replay_alone_or_beside_an_agent(lane_file, following_file, tmp_path):
    widest = drivesim.measure(lane_file).episodes["max_offset"].max()
    agent, person = load_drives(lane_file, "worst", ["lqg-road"], {})
    assert np.abs(person["offset"]).max() == widest
    assert agent["curvature"] == pytest.approx(person["curvature"], abs=1e-6)
    (follower,) = load_drives(following_file, 3, ["aida"], {})
    assert np.array_equal(
        follower.scenery["recorded_gap"], load_drives(following_file, "3", [], {})[0]["gap"]
    )

    drivesim.evaluate(
        "car-following", ["idm", "idle"], episodes=9, trajectories=tmp_path / "both.csv"
    )
    crashed, careful = load_drives(tmp_path / "both.csv", "worst", ["idle", "idm"], {})
    assert (crashed.collided, careful.collided, crashed["gap"][0]) == (
        True,
        False,
        careful["gap"][0],
    )
    for drives in ([agent, person], [follower], [crashed, careful]):
        assert frame(drives, 29).std() > 20


def test_without_a_display_replay_says_what_to_do(lane, no_display):
    with pytest.raises(drivesim.DrivesimError, match="add --video"):
        drivesim.replay(lane)
