"""Smooth lines, labels and stick figures on RGB images."""

from collections.abc import Sequence

import cv2
import numpy as np

from avp.geometry.skeleton import BONES, FACE, JOINT, LIMB_JOINTS, LIMBS, neck

Colour = tuple[int, int, int]

BACKGROUND: Colour = (17, 20, 26)
PANEL: Colour = (30, 35, 44)
TEXT: Colour = (226, 231, 238)
MUTED: Colour = (132, 144, 162)
#: Bright enough for dark panels and for footage; neighbours differ in hue and in lightness.
_TRACK_COLOURS: tuple[Colour, ...] = (
    (255, 159, 28),
    (56, 189, 248),
    (132, 225, 76),
    (244, 94, 178),
    (250, 226, 64),
    (167, 139, 250),
    (45, 226, 194),
    (255, 92, 84),
    (96, 132, 255),
    (222, 184, 150),
)
_LEFT_TINT = 0.45  # share of white in the left limbs, so that a swap of sides shows
_SHIFT = 4  # fractional bits of a pixel; whole pixels make slow motion jitter
_FAR = 1e5  # px; beyond this OpenCV's fixed point overflows
_FONT = cv2.FONT_HERSHEY_SIMPLEX

_BONES = np.array([bone for bone in BONES if min(bone) >= FACE.stop])
_FACE_BONES = np.array([bone for bone in BONES if max(bone) < FACE.stop])
_EARS = [JOINT["left_ear"], JOINT["right_ear"]]
_LEFT_LIMBS = np.array(LIMBS[::2])


def track_colour(track_id: int) -> Colour:
    return _TRACK_COLOURS[(track_id - 1) % len(_TRACK_COLOURS)]


def blend(first: Colour, second: Colour, share: float) -> Colour:
    """`share` of the way from the first to the second."""
    red, green, blue = (round(a + share * (b - a)) for a, b in zip(first, second, strict=True))
    return red, green, blue


def draw_lines(image: np.ndarray, segments: np.ndarray, colour: Colour, width: int = 1) -> None:
    """(N, 2, 2) pairs of pixels. Those with a NaN are left out."""
    segments = segments[(np.abs(segments) < _FAR).all(axis=(1, 2))]
    fixed = np.round(segments * 2**_SHIFT).astype(np.int32)
    cv2.polylines(image, list(fixed), False, colour, width, cv2.LINE_AA, _SHIFT)


def draw_discs(image: np.ndarray, centres: np.ndarray, radius: float, colour: Colour) -> None:
    for x, y in np.round(centres[(np.abs(centres) < _FAR).all(axis=1)] * 2**_SHIFT).astype(int).tolist():
        cv2.circle(
            image, (x, y), round(min(radius, _FAR) * 2**_SHIFT), colour, cv2.FILLED, cv2.LINE_AA, _SHIFT
        )


def draw_text(image: np.ndarray, text: str, at: Sequence[float], colour: Colour, scale: float = 0.5) -> None:
    """`at` is the left end of the baseline."""
    cv2.putText(image, text, (round(at[0]), round(at[1])), _FONT, scale, colour, 1, cv2.LINE_AA)


def draw_label(
    image: np.ndarray, text: str, at: Sequence[float], colour: Colour, fill: Colour, scale: float
) -> None:
    """Text on a plate whose lower edge is centred on `at`, moved into the image if need be."""
    (width, height), _ = cv2.getTextSize(text, _FONT, scale, 1)
    pad = round(8 * scale)
    width, height = width + 2 * pad, height + 2 * pad
    left = round(max(0, min(at[0] - width / 2, image.shape[1] - width)))
    bottom = round(max(height, min(at[1], image.shape[0])))
    cv2.rectangle(image, (left, bottom - height), (left + width, bottom), fill, cv2.FILLED)
    draw_text(image, text, (left + pad, bottom - pad), colour, scale)


def head(pixels: np.ndarray) -> np.ndarray:
    """The point between the ears."""
    return pixels[_EARS].mean(axis=0)


def draw_bones(image: np.ndarray, pixels: np.ndarray, colour: Colour, width: int) -> None:
    """The neck, trunk and limbs of (17, 2) pixels."""
    draw_lines(image, np.concatenate([pixels[_BONES], [(neck(pixels), head(pixels))]]), colour, width)


def draw_face(image: np.ndarray, pixels: np.ndarray, colour: Colour) -> None:
    draw_lines(image, pixels[_FACE_BONES], colour)


def draw_body(image: np.ndarray, pixels: np.ndarray, track_id: int, width: int) -> None:
    """A stick figure up to the neck, from (17, 2) pixels, in its track's colour."""
    colour = track_colour(track_id)
    if width > 1:
        draw_bones(image, pixels, BACKGROUND, width + 2)
    draw_bones(image, pixels, colour, width)
    draw_lines(image, pixels[_LEFT_LIMBS], blend(colour, (255, 255, 255), _LEFT_TINT), width)
    if width > 1:
        draw_discs(image, pixels[LIMB_JOINTS], 0.6 * width, TEXT)


def draw_track_number(
    image: np.ndarray, pixels: np.ndarray, track_id: int, lift: float, scale: float
) -> None:
    """A plate `lift` pixels over the face, or else the highest joint in the image. Nothing, if none is."""
    xs, ys = pixels.T
    inside = (xs >= 0) & (xs < image.shape[1]) & (ys >= 0) & (ys < image.shape[0])
    if inside.any():
        face, body = pixels[FACE][inside[FACE]], pixels[inside]
        x, y = face.mean(axis=0) if len(face) else body[body[:, 1].argmin()]
        draw_label(image, str(track_id), (x, y - lift), BACKGROUND, track_colour(track_id), scale)
