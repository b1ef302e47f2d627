"""One rig in each calibration format, written from the formats' definitions and not with avp's writers."""

import json
from dataclasses import replace

import numpy as np
import yaml

from avp.geometry.transforms import invert, rigid
from support.recording_files import write_panoptic, write_toml


def in_file(rig, scale=1.0, T_file_world=None):
    """The rig in another frame, with `scale` units in a metre."""
    poses = [(np.eye(4) if T_file_world is None else T_file_world) @ each.T_world_camera for each in rig]
    return [
        replace(camera, T_world_camera=rigid(pose[:3, :3], scale * pose[:3, 3]))
        for camera, pose in zip(rig, poses, strict=True)
    ]


def write_qualisys(path, rig, crop=(8, 4)):
    """With a marker camera, and with the video cut out of the sensor at `crop`."""
    lines = ["<?xml version='1.0' encoding='ASCII'?>", "<calibration><cameras>"]
    for camera, model in [(replace(rig[0], name="markers"), "Arqus A5"), *((c, "Miqus Video") for c in rig)]:
        lens, (left, top) = camera.intrinsics, crop
        right, down, forward = camera.rotation.T
        rows = np.array([right, -down, -forward])
        rotation = " ".join(f'r{i + 1}{j + 1}="{rows[i, j]}"' for i in range(3) for j in range(3))
        x, y, z = 1000 * camera.position
        k1, k2, p1, p2, k3 = lens.distortion
        lines += [
            f'<camera active="1" serial="{camera.name}" model="{model}" viewrotation="0">',
            f'<fov_video left="{left}" top="{top}" right="{left + lens.width - 1}"',
            f' bottom="{top + lens.height - 1}"/><transform x="{x}" y="{y}" z="{z}" {rotation}/>',
            f'<intrinsic focalLengthU="{64 * lens.K[0, 0]}" focalLengthV="{64 * lens.K[1, 1]}"',
            f' centerPointU="{64 * (lens.K[0, 2] + left)}" centerPointV="{64 * (lens.K[1, 2] + top)}"',
            f' radialDistortion1="{k1}" radialDistortion2="{k2}" radialDistortion3="{k3}"',
            f' tangentalDistortion1="{p1}" tangentalDistortion2="{p2}"/></camera>',
        ]
    path.write_text("\n".join([*lines, "</cameras></calibration>"]))
    return path


def write_kalibr(path, rig, key="T_cam_imu"):
    """The IMU's frame is the rig's world, unless `key` is T_cn_cnm1."""
    chain = {}
    for index, camera in enumerate(rig):
        lens, pose = camera.intrinsics, camera.T_world_camera
        entry = chain[f"cam{index}"] = {
            "camera_model": "pinhole",
            "intrinsics": lens.K[(0, 1, 0, 1), (0, 1, 2, 2)].tolist(),
            "distortion_model": "equidistant" if lens.fisheye else "radtan",
            "distortion_coeffs": lens.distortion[:4].tolist(),
            "resolution": [lens.width, lens.height],
            "rostopic": f"/{camera.name}/image_raw",
        }
        if key != "T_cn_cnm1":
            entry[key] = (pose if key == "T_imu_cam" else invert(pose)).tolist()
        elif index:
            entry[key] = (invert(pose) @ rig[index - 1].T_world_camera).tolist()
    first_line = "%YAML:1.0 # OpenCV's\n\n" if key == "T_imu_cam" else ""
    path.write_text(first_line + yaml.safe_dump(chain, default_flow_style=None))
    return path


def write_shelf(path, rig):
    cameras = {
        camera.name: {
            "K": camera.intrinsics.K.ravel().tolist(),
            "distCoeff": camera.intrinsics.distortion.tolist(),
            "RT": invert(camera.T_world_camera)[:3].ravel().tolist(),
            "imgSize": [camera.intrinsics.width, camera.intrinsics.height],
        }
        for camera in rig
    }
    path.write_text(json.dumps(cameras))
    return path


#: By file name. Each takes a path and a rig in metres with z up.
WRITERS = {
    "panoptic.json": write_panoptic,
    "shelf.json": write_shelf,
    "anipose.toml": write_toml,
    "qualisys.qca.txt": write_qualisys,
    "kalibr.yaml": write_kalibr,
    "openvins.yml": lambda path, rig: write_kalibr(path, rig, "T_imu_cam"),
}
