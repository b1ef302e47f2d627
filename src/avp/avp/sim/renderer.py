"""Images of the room and its people from any camera, through OpenGL with no display."""

from __future__ import annotations

import os
import sys
import threading
import zlib
from dataclasses import asdict
from functools import lru_cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from avp.errors import InputError
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.skeleton import ANKLES, Skeletons, neck, pelvis
from avp.geometry.transforms import invert
from avp.sim.body import Body, human_mesh
from avp.sim.furniture import furnish
from avp.sim.lens import Lens, SensorNoise
from avp.sim.rig import FOREARMS, UPPER_ARMS, Rig
from avp.sim.surfaces import paint_surfaces

if TYPE_CHECKING:
    import moderngl

LARGEST_SIDE = 4096  # px
_NEAR, _FAR = 0.05, 40.0  # m
_KEPT = 100  # lenses, and people, that stay prepared: the largest dome's cameras


def open_context() -> moderngl.Context:
    """An OpenGL 3.3 context, on a GPU or else on Mesa's software renderer."""
    # On images this small, Mesa's worker threads cost more processor time than they save.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    try:
        import moderngl

        settings: dict[str, Any] = {"backend": "egl"}
        context = moderngl.create_context(require=330, standalone=True, **settings)
    except Exception as error:  # moderngl raises nothing more specific
        raise InputError(
            f"The simulator cannot render, because OpenGL through EGL did not start ({error}). It needs "
            "moderngl, from avp's `sim` extra, and on Debian or Ubuntu: "
            "sudo apt install libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri"
        ) from error
    if "Mesa" in context.info["GL_VERSION"]:
        # Mesa exposes its LLVM to the whole process, and Triton's own then crashes as it loads. PyTorch
        # imports Triton unasked, but does without it if the import fails.
        sys.modules.setdefault("triton", None)  # type: ignore[arg-type]
    return context


class Renderer:
    """Draws people in the room. The seed and each person's id settle their looks.

    `noise` is the sensor's standard deviation, in grey levels. `room_scale` enlarges the room and its
    furniture. Close it, or use it in a `with` block.
    """

    def __init__(self, seed: int = 0, noise: float = 2.0, room_scale: float = 1.0) -> None:
        self._seed = seed
        self._room_scale = room_scale
        self._noise = SensorNoise(noise)
        self._thread = threading.get_ident()
        self._lens = lru_cache(_KEPT)(Lens)
        self._person = lru_cache(_KEPT)(self._prepare_person)
        self._posed = lru_cache(_KEPT)(self._pose_person)  # every camera of an instant needs the same
        self._gl = open_context()
        self._target: moderngl.Framebuffer | None = None
        self._programs: dict[str, Any] = {
            name: self._compile(name) for name in ("surface", "furniture", "shadow", "person")
        }
        self._load_room()
        self._load_people()

    def __enter__(self) -> Renderer:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._gl.release()

    def render(self, camera: Camera, people: Skeletons) -> np.ndarray:
        """The (H, W, 3) uint8 RGB image. The same arguments give the same image."""
        if threading.get_ident() != self._thread:  # OpenGL would return black, with no error
            raise RuntimeError("A Renderer works only on the thread that made it.")
        if max(camera.intrinsics.width, camera.intrinsics.height) > LARGEST_SIDE:
            raise InputError(f"The simulator renders at most {LARGEST_SIDE} pixels a side.")
        lens = self._lens(camera.intrinsics)
        size = lens.pinhole.width, lens.pinhole.height
        clip_from_world = _projection(lens.pinhole, _FAR * self._room_scale) @ invert(camera.T_world_camera)
        clip_from_room = clip_from_world * [*[self._room_scale] * 3, 1]
        pixels = np.empty((size[1], size[0], 4), np.uint8)
        with self._gl:
            target = self._target_for(*size)
            for name, program in self._programs.items():
                matrix = clip_from_room if name in ("surface", "furniture") else clip_from_world
                program["clip_from_world"].write(matrix.T.astype(np.float32).tobytes())
            self._draw(people)
            target.read_into(pixels, viewport=(0, 0, *size), components=4)  # RGB would take a slow path
        image = lens.apply(cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB))
        return self._noise.add(image, zlib.crc32(f"{camera.name} {float(people.stamp)}".encode()))

    def _draw(self, people: Skeletons) -> None:
        gl = self._gl
        gl.front_face = "cw"  # rows run downwards, which mirrors OpenGL's usual image
        gl.enable_only(gl.CULL_FACE)
        # The room is convex and behind all else, so it needs no depth test.
        for texture, quad in self._surfaces:
            texture.use()
            quad.render(gl.TRIANGLE_STRIP)
        gl.enable_only(gl.BLEND | gl.CULL_FACE)
        for joints in people.joints:
            self._shadow_buffer.write(_shadows(joints))
            self._shadows.render(gl.TRIANGLE_STRIP, vertices=4, instances=4)
        gl.enable_only(gl.DEPTH_TEST | gl.CULL_FACE)
        for person_id, joints in zip(people.ids, people.joints, strict=True):
            _, paint = self._person(int(person_id))
            for name, value in paint.items():
                self._programs["person"][name].value = value
            self._skin_buffer.write(self._posed(int(person_id), joints.astype(float).tobytes()))
            self._skin.render()
        self._furniture.render()

    def _target_for(self, width: int, height: int) -> moderngl.Framebuffer:
        """One framebuffer, cleared, which grows to hold the largest image so far."""
        old = self._target
        if old is None or width > old.width or height > old.height:
            size = (max(width, old.width), max(height, old.height)) if old else (width, height)
            self._target = self._gl.simple_framebuffer(size)
            for part in (old, *old.color_attachments, old.depth_attachment) if old else ():
                part.release()
        assert self._target is not None
        self._target.viewport = (0, 0, width, height)
        self._target.use()
        self._target.clear()
        return self._target

    def _compile(self, name: str) -> moderngl.Program:
        source = "".join((files("avp.sim") / f"shaders/{part}.glsl").read_text() for part in ("common", name))
        return self._gl.program(f"#version 330\n#define VERTEX\n{source}", f"#version 330\n{source}")

    def _buffer(self, values: np.ndarray) -> moderngl.Buffer:
        return self._gl.buffer(values.astype(np.float32).tobytes())

    def _load_room(self) -> None:
        gl, furniture = self._gl, furnish()
        triangles = self._buffer(np.concatenate([piece.in_room() for piece in furniture]))
        layout = (triangles, "3f 3f 3f", "position", "normal", "colour")
        self._furniture = gl.vertex_array(self._programs["furniture"], [layout])
        self._surfaces = []
        for surface in paint_surfaces(furniture):
            texture = gl.texture(
                surface.image.shape[1::-1], 4, cv2.cvtColor(surface.image, cv2.COLOR_RGB2RGBA)
            )
            texture.build_mipmaps()
            texture.filter = (gl.LINEAR_MIPMAP_NEAREST, gl.LINEAR)
            texture.repeat_x = texture.repeat_y = False
            quad = gl.vertex_array(
                self._programs["surface"], [(self._buffer(surface.corners), "3f", "position")]
            )
            self._surfaces.append((texture, quad))

    def _load_people(self) -> None:
        gl, mesh = self._gl, human_mesh()
        self._skin_buffer = self._buffer(np.zeros((len(mesh.weights), 2, 3)))
        self._skin = gl.vertex_array(
            self._programs["person"],
            [
                (self._skin_buffer, "3f 3f", "position", "normal"),
                (self._buffer(_paint_chart()), "4f", "rest"),
            ],
            index_buffer=gl.buffer(mesh.faces.tobytes()),
        )
        self._shadow_buffer = self._buffer(np.zeros((4, 4)))
        self._shadows = gl.vertex_array(self._programs["shadow"], [(self._shadow_buffer, "4f/i", "blob")])

    def _prepare_person(self, person_id: int) -> tuple[Rig, dict[str, Any]]:
        body = Body.draw(self._seed, person_id)
        paint = {
            name: tuple(channel / 255 for channel in value) if isinstance(value, tuple) else value
            for name, value in asdict(body.outfit).items()
        }
        return Rig(body), paint

    def _pose_person(self, person_id: int, joints: bytes) -> np.ndarray:
        rig, _ = self._person(person_id)
        return rig.pose(np.frombuffer(joints).reshape(-1, 3))


def _projection(pinhole: Intrinsics, far: float) -> np.ndarray:
    """Optical axes to clip space, such that the first row read back is the image's top row."""
    size = np.array([pinhole.width, pinhole.height])
    projection = np.zeros((4, 4))
    projection[[0, 1], [0, 1]] = 2 * pinhole.K.diagonal()[:2] / size
    projection[:2, 2] = (2 * pinhole.K[:2, 2] + 1) / size - 1
    projection[2, 2:] = (far + _NEAR) / (far - _NEAR), -2 * far * _NEAR / (far - _NEAR)
    projection[3, 2] = 1
    return projection


def _shadows(joints: np.ndarray) -> np.ndarray:
    """Four of x, y, radius and darkness: faint under the trunk, and dark under a foot that is down."""
    trunk = [(*pelvis(joints)[:2], 0.55, 0.22), (*neck(joints)[:2], 0.7, 0.12)]
    feet = [(x, y, 0.22, 0.4 * np.exp(-4 * max(z - 0.09, 0.0))) for x, y, z in joints[ANKLES]]
    return np.array([*trunk, *feet], np.float32)


def _paint_chart() -> np.ndarray:
    """Each vertex's `chart`, as shaders/person.glsl describes it."""
    mesh = human_mesh()
    vertices, joints = mesh.vertices.mean(axis=0), mesh.joints.mean(axis=0)
    shoulder, elbow, wrist = joints[[5, 7, 9]]
    on_left = np.column_stack([vertices[:, 0], np.abs(vertices[:, 1]), vertices[:, 2]])
    upper = (on_left - shoulder) @ (elbow - shoulder) / np.sum((elbow - shoulder) ** 2)
    lower = 1 + (on_left - elbow) @ (wrist - elbow) / np.sum((wrist - elbow) ** 2)
    along_arm = upper * mesh.weights[:, UPPER_ARMS].sum(axis=1) + lower * mesh.weights[:, FOREARMS].sum(
        axis=1
    )
    return np.column_stack([vertices - joints[1:3].mean(axis=0), along_arm])
