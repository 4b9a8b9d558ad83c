"""Drives to MP4, GIF or PNG, without a display. Frames stream to ffmpeg one by one."""

import subprocess
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pygame
from imageio_ffmpeg import get_ffmpeg_exe

from drivesim.core.errors import DrivesimError
from drivesim.core.progress import progress_bar
from drivesim.data.drive import Drive
from drivesim.data.files import PathLike, atomic
from drivesim.viewer.canvas import Canvas
from drivesim.viewer.frame import SIZE, draw_frame, duration, view_of

SUFFIXES = (".mp4", ".gif", ".png")
FRAME_RATE = 25
_COLLISION_HOLD = 1.0  # s
_MP4 = "-c:v libx264 -preset superfast -crf 20 -pix_fmt yuv420p -movflags +faststart -f mp4"


def _frames(drives: Sequence[Drive], times: Iterable[float]) -> Iterator[pygame.Surface]:
    canvas = Canvas(SIZE)
    for time in times:
        draw_frame(canvas, drives, time)
        yield canvas.surface


def _encode(frames: Iterable[pygame.Surface], arguments: list[str], path: Path) -> None:
    """imageio-ffmpeg's own writer ignores ffmpeg's exit status, so a full disk would pass."""
    source = f"-v error -y -f rawvideo -pix_fmt bgr0 -s {SIZE[0]}x{SIZE[1]} -r {FRAME_RATE} -i -"
    command = [get_ffmpeg_exe(), *source.split(), *arguments, f"file:{path}"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, pipesize=2**20
    ) as ffmpeg:
        assert ffmpeg.stdin is not None
        with suppress(BrokenPipeError), ThreadPoolExecutor(1) as writer:
            sending = writer.submit(int)
            for frame in frames:  # each frame is drawn while the one before is on its way
                sending.result()
                sending = writer.submit(ffmpeg.stdin.write, frame.get_buffer().raw)
            sending.result()
        complaint = ffmpeg.communicate()[1].decode(errors="replace").strip()
    if ffmpeg.returncode or complaint:
        raise DrivesimError(f"ffmpeg could not write the video: {complaint.partition(chr(10))[0]}")


def telling_time(drive: Drive) -> float:
    """The moment for a still: the collision, else what its scenario finds most telling."""
    if drive.collided:
        return duration([drive])
    return view_of(drive).telling_step(drive) / drive.rate


def write_video(
    drives: Sequence[Drive],
    path: PathLike,
    *,
    start: float | None = None,
    end: float | None = None,
    width: int = SIZE[0],
    progress: bool = False,
) -> None:
    """Write the time from `start` to `end` in real time. A `.png` shows the moment `start`."""
    suffix, whole = Path(path).suffix.lower(), duration(drives)
    if start is not None and not 0 <= start <= whole:
        raise DrivesimError(f"start must be from 0 to the drive's {whole:g} s, not {start:g}")
    if end is not None and not end > (start or 0):
        raise DrivesimError("end must be after start")
    if not 160 <= width <= SIZE[0]:
        raise DrivesimError(f"width must be from 160 to {SIZE[0]} pixels")
    scale = f"scale={width // 2 * 2}:-2:flags=area"
    last = min(whole, whole if end is None else end)
    last += _COLLISION_HOLD * any(drive.collided and duration([drive]) == last for drive in drives)
    count = max(1, round((last - (start or 0)) * FRAME_RATE))
    times = (start or 0) + np.arange(1, count + 1) / FRAME_RATE

    with atomic(path) as scratch, progress_bar("drawing", count, progress) as advance:
        if suffix == ".png":
            still = _frames(drives, [telling_time(drives[0]) if start is None else start])
            _encode(
                still,
                [
                    "-vf",
                    scale,
                    *["-c:v", "png", "-pix_fmt", "rgb24", "-f", "image2", "-update", "1"],
                ],
                scratch,
            )
            return
        arguments = ["-vf", scale, *_MP4.split()]
        if suffix == ".gif":
            # The palette comes from a few frames up front, so the rest need not wait in memory.
            colours, samples = (
                scratch.with_name("palette.png"),
                np.linspace(times[0], times[-1], 16),
            )
            _encode(
                _frames(drives, samples),
                ["-vf", f"{scale},palettegen=max_colors=160", "-update", "1"],
                colours,
            )
            graph = f"[0]{scale}[frames];[frames][1]paletteuse=dither=none:diff_mode=rectangle"
            arguments = ["-i", f"file:{colours}", "-filter_complex", graph, "-f", "gif"]

        def counted() -> Iterator[pygame.Surface]:
            for frame in _frames(drives, times):
                yield frame
                advance(1)

        _encode(counted(), arguments, scratch)
