"""What a simulated person looks like: height, build, skin, hair and clothes, all drawn from a seed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from avp.errors import InputError

MESH_HEIGHT = 1.75  # m, of every shape in the file

_SKINS = np.array([[238, 196, 170], [214, 163, 128], [166, 114, 80], [112, 74, 54]])  # light to dark
_HAIR = [(24, 20, 19), (58, 38, 26), (96, 62, 36), (160, 122, 70), (122, 58, 30), (128, 126, 124)]
_SHIRTS = [
    (196, 48, 48), (40, 104, 186), (232, 180, 48), (44, 138, 92), (234, 232, 226),
    (122, 72, 158), (236, 116, 44), (48, 168, 184), (44, 46, 54), (226, 128, 164),
]  # fmt: skip
_TROUSERS = [(44, 62, 100), (34, 35, 40), (78, 106, 146), (92, 94, 100), (70, 80, 56), (112, 92, 66)]
_SHOES = [(236, 234, 228), (28, 28, 30), (84, 52, 32), (60, 70, 96)]


@dataclass(frozen=True, eq=False)
class HumanMesh:
    """The contents of data/human.npz, which data/human.md describes."""

    vertices: np.ndarray
    joints: np.ndarray
    faces: np.ndarray
    weights: np.ndarray


@cache
def human_mesh() -> HumanMesh:
    with (files("avp") / "data/human.npz").open("rb") as stream, np.load(stream) as data:
        weights = data["weights"].astype(np.float32)
        return HumanMesh(
            data["vertices"].astype(float),
            data["joints"].astype(float),
            data["faces"].astype(np.int32),
            weights / weights.sum(axis=1, keepdims=True),
        )


@dataclass(frozen=True)
class Outfit:
    """What is painted on a body. Colours are RGB from 0 to 255."""

    skin: tuple[int, ...]
    hair: tuple[int, ...]
    shirt: tuple[int, ...]
    trousers: tuple[int, ...]
    shoes: tuple[int, ...]
    sleeve_length: float  # 1 reaches the elbow, 2 the wrist
    hair_length: float  # m below the eyes, at the back of the head
    stripes: float  # how much lighter the shirt's stripes are, from 0 to 1


@dataclass(frozen=True, eq=False)
class Body:
    """One person at rest: upright at the origin, facing +x, with arms and legs apart."""

    vertices: np.ndarray  # (V, 3) m
    joints: np.ndarray  # (17, 3) m
    outfit: Outfit

    @classmethod
    def draw(cls, seed: int, person_id: int) -> Body:
        """The same person for the same seed and id. Any ten ids in a row wear different shirts."""
        if seed < 0:
            raise InputError(f"The seed must be 0 or more, not {seed}.")
        random = np.random.default_rng([seed, person_id])
        woman = random.random() < 0.5
        heaviness = random.beta(1.5, 2.0)
        blend = np.kron([not woman, woman], [1 - heaviness, heaviness])
        height = np.clip(random.normal(1.66 if woman else 1.78, 0.065), 1.52, 1.95)

        def pick(colours: list[tuple[int, int, int]]) -> tuple[int, ...]:
            return colours[random.integers(len(colours))]

        tone = random.uniform(0, len(_SKINS) - 1)
        shirts = np.random.default_rng(seed).permutation(len(_SHIRTS))
        outfit = Outfit(
            skin=tuple(int(np.interp(tone, range(len(_SKINS)), channel)) for channel in _SKINS.T),
            hair=pick(_HAIR if tone < 1.5 else _HAIR[:2]),
            shirt=_SHIRTS[shirts[person_id % len(_SHIRTS)]],
            trousers=pick(_TROUSERS),
            shoes=pick(_SHOES),
            sleeve_length=float(random.choice([0.6, 0.6, 1.3, 1.9])),
            hair_length=random.uniform(0.1, 0.16) if woman else random.uniform(0.055, 0.08),
            stripes=float(random.choice([0.0, 0.0, 0.0, 0.45])),
        )
        mesh = human_mesh()
        blend = blend * height / MESH_HEIGHT
        return cls(np.tensordot(blend, mesh.vertices, 1), np.tensordot(blend, mesh.joints, 1), outfit)
