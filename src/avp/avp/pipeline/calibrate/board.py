"""A ChArUco board: its picture, and its corners in images. A lens does not depend on its size."""

import re
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from avp.errors import InputError

_DICTIONARY_SIZES = (50, 100, 250, 1000)  # each begins with the one before
_MARKER_BITS = range(4, 8)
_PRINTED_WIDTH = 3300  # px; an A4 or Letter page at 300 dots an inch
_FEWEST_CORNERS = 12  # in a view: its own pose uses up three


@dataclass(frozen=True, eq=False)
class BoardView:
    ids: np.ndarray  # (N,) of the inner corners
    points: np.ndarray  # (N, 3) on the board, in squares
    pixels: np.ndarray  # (N, 2)


@dataclass(frozen=True)
class Board:
    columns: int = 9
    rows: int = 7
    bits: int = 4  # along a marker's side: 4 is OpenCV's DICT_4X4
    marker: float = 0.7  # its side, as a share of a square's

    @classmethod
    def parse(cls, text: str) -> "Board":
        """From `9x7`, or `9x7,4,0.7` with the markers' bits and size."""
        if found := re.fullmatch(r"(\d\d?)[xX](\d\d?)(?:,(\d)(?:,(0?\.\d+))?)?", text.replace(" ", "")):
            columns, rows, bits, marker = found.groups()
            board = cls(int(columns), int(rows), int(bits or cls.bits), float(marker or cls.marker))
            sides = board.columns, board.rows
            if (
                5 <= min(sides) <= max(sides) <= 40
                and board.bits in _MARKER_BITS
                and 0.3 <= board.marker <= 0.9
            ):
                return board
        raise InputError(
            f"A board is COLUMNSxROWS[,BITS[,MARKER]], such as 9x7,4,0.7, not {text!r}: 5 to 40 squares each "
            "way, markers of 4 to 7 bits a side, and 0.3 to 0.9 of a square wide."
        )

    def __str__(self) -> str:
        return f"{self.columns}x{self.rows},{self.bits},{self.marker:g}"

    def picture(self) -> np.ndarray:
        """Grey, with a white margin of half a square."""
        square = _PRINTED_WIDTH // (self.columns + 1) // 2 * 2
        size = square * (self.columns + 1), square * (self.rows + 1)
        return self._detectors[0].getBoard().generateImage(size, marginSize=square // 2)

    def find(self, image: np.ndarray) -> BoardView | None:
        """In an RGB image. None if too little of it shows."""
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        for detector in self._detectors:
            pixels, ids, _, _ = detector.detectBoard(grey)
            if (
                ids is None
                or len(ids) < _FEWEST_CORNERS
                or detector.getBoard().checkCharucoCornersCollinear(ids)
            ):
                continue
            points = np.array(detector.getBoard().getChessboardCorners())[ids.ravel().astype(int)]
            return BoardView(ids.ravel(), points.astype(float), self._refined(grey, pixels.reshape(-1, 2)))
        return None

    def _refined(self, grey: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        """OpenCV's releases differ by half a pixel in where they put a board's corners; this does not."""
        square = np.median(np.sort(np.linalg.norm(pixels[:, None] - pixels, axis=-1))[:, 1])
        reach = int(np.clip(square * (1 - self.marker) / 2 - 1, 2, 10))  # px; short of the markers' blur
        until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 0.01)
        return cv2.cornerSubPix(grey, pixels.copy(), (reach, reach), (-1, -1), until).astype(float)

    @cached_property
    def _detectors(self) -> list[cv2.aruco.CharucoDetector]:
        """With an even number of rows there are two patterns: OpenCV changed its own in 4.6."""
        size = next(size for size in _DICTIONARY_SIZES if size >= self.columns * self.rows // 2)
        markers = cv2.aruco.getPredefinedDictionary(
            getattr(cv2.aruco, f"DICT_{self.bits}X{self.bits}_{size}")
        )
        detectors = []
        for legacy in (False,) if self.rows % 2 else (False, True):
            board = cv2.aruco.CharucoBoard((self.columns, self.rows), 1.0, self.marker, markers)
            board.setLegacyPattern(legacy)
            detectors.append(cv2.aruco.CharucoDetector(board))
        return detectors
