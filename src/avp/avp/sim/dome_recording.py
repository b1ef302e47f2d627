"""Write a dome scene as a Panoptic sequence, with a process for each core."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ProcessPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from avp.errors import InputError
from avp.files import atomic_folder
from avp.geometry.camera import Camera
from avp.recordings.panoptic import PANOPTIC_FPS, write_calibration, write_labels
from avp.recordings.video_writer import video_writer
from avp.sim.dome_scene import DomeScene

_JPEG_QUALITY = 85  # keeps edges clean, and spends little on the sensor's noise
_POLL_PERIOD = 0.25  # s between reports of progress

# In a worker: the count of images that all have written, and the event that asks them to stop.
_written: Any = None
_stop: Any = None


def write_recording(scene: DomeScene, folder: Path, on_images: Callable[[int], None] | None = None) -> None:
    """`folder` must be new or empty, and appears whole or not at all.

    Consecutive frames become videos. Any others become numbered images, so that readers know their times.
    A script that calls this needs `if __name__ == "__main__":`, since the workers import it.
    """
    _check_free(folder)
    cameras = scene.dome.cameras
    workers = min(len(os.sched_getaffinity(0)), len(cameras))
    context = multiprocessing.get_context("spawn")  # OpenGL does not survive a fork
    written, stop = context.Value("q", 0), context.Event()
    with (
        atomic_folder(folder) as partial,
        ProcessPoolExecutor(workers, context, _start_worker, (written, stop)) as pool,
    ):
        try:
            running = {pool.submit(_film, scene, cameras[i::workers], partial) for i in range(workers)}
            write_calibration(partial / f"calibration_{folder.resolve().name}.json", cameras, "avp_simulated")
            for number in scene.frame_numbers:
                write_labels(partial, number, scene.truth(number))
            reported = 0
            while running:
                finished, running = wait(running, _POLL_PERIOD, FIRST_EXCEPTION)
                for share in finished:
                    share.result()
                if on_images:
                    count = written.get_obj().value
                    on_images(count - reported)
                    reported = count
        finally:
            stop.set()


def _check_free(folder: Path) -> None:
    target = folder.resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{folder} already holds something. Name a new or empty folder.")
    if target == Path.cwd() or target.is_mount():
        raise InputError(f"{folder} is in use, as a working folder or a mount. Name a folder inside it.")


def _start_worker(written: Any, stop: Any) -> None:
    global _written, _stop
    _written, _stop = written, stop
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C, and stops us in good order
    cv2.setNumThreads(1)


def _film(scene: DomeScene, cameras: Sequence[Camera], folder: Path) -> None:
    parent = multiprocessing.parent_process()
    writer = _video if (np.diff(scene.frame_numbers) == 1).all() else _images
    with ExitStack() as stack:
        render = stack.enter_context(scene.filming())
        writes = [stack.enter_context(writer(folder, camera)) for camera in cameras]
        for number in scene.frame_numbers:
            if parent and not parent.is_alive():
                os._exit(1)  # nobody is left to take a result, or to end this process
            if _stop.is_set():
                return
            people = scene.truth(number)
            for camera, write in zip(cameras, writes, strict=True):
                write(render(camera, people), number)
            with _written.get_lock():
                _written.value += len(cameras)


@contextmanager
def _video(sequence: Path, camera: Camera) -> Iterator[Callable[[np.ndarray, int], None]]:
    path, lens = sequence / "hdVideos" / f"hd_{camera.name}.mp4", camera.intrinsics
    with video_writer(path, lens.width, lens.height, PANOPTIC_FPS, footage=True) as write:
        yield lambda image, number: write(image, number / PANOPTIC_FPS)


@contextmanager
def _images(sequence: Path, camera: Camera) -> Iterator[Callable[[np.ndarray, int], None]]:
    folder = sequence / "hdImgs" / camera.name
    folder.mkdir(parents=True)

    def write(image: np.ndarray, number: int) -> None:
        bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
        _, data = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
        (folder / f"{camera.name}_{number:08d}.jpg").write_bytes(data.tobytes())

    yield write
