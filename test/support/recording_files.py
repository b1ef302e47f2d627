"""Small recordings of our own making: rigs, calibration files, videos and OpenPose folders."""

import json
from fractions import Fraction

import av
import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.skeleton import JOINT_NAMES
from avp.geometry.transforms import invert, look_at

_LEFT_SIDE = {
    "eye": (0.08, 0.03, 1.66),
    "ear": (0.0, 0.075, 1.63),
    "shoulder": (0.0, 0.18, 1.43),
    "elbow": (0.0, 0.24, 1.15),
    "wrist": (0.12, 0.26, 0.92),
    "hip": (0.0, 0.1, 0.93),
    "knee": (0.03, 0.11, 0.5),
    "ankle": (0.0, 0.12, 0.08),
}
#: Someone who stands at the origin and faces +x.
BODY = {
    "nose": (0.1, 0.0, 1.62),
    "neck": (0.0, 0.0, 1.44),
    "other": (0.0, 0.0, 0.9),
    **{f"left_{name}": point for name, point in _LEFT_SIDE.items()},
    **{f"right_{name}": (x, -y, z) for name, (x, y, z) in _LEFT_SIDE.items()},
}
PERSON = np.array([BODY[name] for name in JOINT_NAMES])
LEVEL_STEP = 8  # grey levels from one frame to the next


def ring(names, size=(64, 48)):
    """Cameras around the origin that look at a standing person."""
    lens = Intrinsics.from_field_of_view(*size, np.radians(65))
    angles = np.linspace(0, 2 * np.pi, len(names), endpoint=False) + 0.3 * np.arange(len(names)) / len(names)
    places = np.stack([4 * np.cos(angles), 4 * np.sin(angles), np.full(len(names), 2.0)], axis=1)
    return [Camera(name, lens, look_at(place, (0, 0, 1))) for name, place in zip(names, places, strict=True)]


def write_toml(path, rig, scale=1.0, axes=None, metadata=""):
    """`axes` takes the file's world axes to ours; `scale` is its units in a metre."""
    tables = []
    for index, camera in enumerate(rig):
        lens, pose = camera.intrinsics, invert(camera.T_world_camera)
        rotation = pose[:3, :3] if axes is None else pose[:3, :3] @ axes
        tables.append(
            f'[cam_{index}]\nname = "{camera.name}"\nsize = [{lens.width}, {lens.height}]\n'
            f"matrix = {lens.K.tolist()}\ndistortions = {lens.distortion.tolist()}\n"
            f"rotation = {Rotation.from_matrix(rotation).as_rotvec().tolist()}\n"
            f"translation = {(scale * pose[:3, 3]).tolist()}\nfisheye = {str(lens.fisheye).lower()}\n"
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([*sorted(tables), f"[metadata]\n{metadata}\n"]))
    return path


def write_panoptic(path, rig):
    entries = []
    for camera in rig:
        lens, pose = camera.intrinsics, invert(camera.T_world_camera)
        x, y, z = pose[:3, :3].T
        entries.append(
            {
                "name": camera.name,
                "resolution": [lens.width, lens.height],
                "K": lens.K.tolist(),
                "distCoef": lens.distortion.tolist(),
                "R": np.stack([x, -z, y], axis=1).tolist(),
                "t": (100 * pose[:3, 3:]).tolist(),
            }
        )
    path.write_text(json.dumps({"cameras": entries}))
    return path


def numbered_image(number, size=(64, 48)):
    return np.full((size[1], size[0], 3), number * LEVEL_STEP, np.uint8)


def number_of(image):
    return round(image.mean() / LEVEL_STEP)


def write_video(path, images=6, fps=30, stamps=None, rotation=0, options=None, format=None):
    """H.264 of the given images, or of that many numbered ones."""
    images = [numbered_image(number) for number in range(images)] if isinstance(images, int) else images
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", format=format, options=options) as container:
        stream = container.add_stream("libx264", fps, {"crf": "8"})
        stream.height, stream.width = images[0].shape[:2]
        if stamps is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for number, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            if stamps is not None:
                frame.pts, frame.time_base = round(stamps[number] * 1000), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def write_images(folder, numbers, pattern="{}.png"):
    folder.mkdir(parents=True)
    for number in numbers:
        cv2.imwrite(str(folder / pattern.format(number)), numbered_image(number))


def write_openpose(folder, camera, frames, names=JOINT_NAMES):
    """`frames` maps a frame number to where each person stands."""
    folder.mkdir(parents=True)
    body = np.array([BODY[name] for name in names])
    for number, places in frames.items():
        pixels = [camera.project(body + place) for place in places]
        people = [{"pose_keypoints_2d": np.insert(each, 2, 0.9, axis=1).ravel().tolist()} for each in pixels]
        (folder / f"{folder.name}_{number:012d}_keypoints.json").write_text(json.dumps({"people": people}))
