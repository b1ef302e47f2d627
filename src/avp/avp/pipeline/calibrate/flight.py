"""The mounts and delays of the cameras that move in a bag."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress

import numpy as np

from avp.errors import InputError
from avp.perception.detections import Detections, Scenery
from avp.perception.scenery import SceneryFollower
from avp.pipeline.calibrate.mount import MountFit, fit_mount
from avp.recordings.bag_tracks import Carrier, carrier_of
from avp.recordings.recording import Content, Recording, Stream


def carried_cameras(recording: Recording) -> dict[Stream, Carrier]:
    carried = {stream: carrier for stream in recording.streams if (carrier := carrier_of(stream))}
    if not carried:
        raise InputError("No camera moves in this bag. For fixed cameras, see `avp calibrate rig`.")
    return carried


def fit_stream(stream: Stream, carrier: Carrier, on_frame: Callable[[], None] = lambda: None) -> MountFit:
    try:
        images = _corners(stream, on_frame)
        return fit_mount(images, stream.camera.intrinsics, carrier.body_at, carrier.T_body_camera)
    except InputError as error:
        raise InputError(f"{stream.camera.name}: {error}") from error


def _corners(stream: Stream, on_frame: Callable[[], None]) -> Iterator[tuple[float, Scenery]]:
    """As recorded with the poses, or followed now. The fit then rejects those on people by their motion."""
    follower, nobody = SceneryFollower(), np.zeros((0, 0, 2))
    with closing(stream.frames()) as frames:
        for stamp, fetch in frames:
            on_frame()
            content: Content = Detections.nobody()
            with suppress(InputError):  # the fit can do without a damaged image
                content = fetch()
            scenery = (
                content.scenery
                if isinstance(content, Detections)
                else follower.follow(stamp, content, nobody)
            )
            if scenery:
                yield stamp, scenery
