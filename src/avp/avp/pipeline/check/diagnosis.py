"""What is wrong with one camera, if the reference is right."""

from dataclasses import dataclass

import cv2
import numpy as np

from avp.pipeline.check.comparison import Comparison, Guess
from avp.pipeline.check.findings import HALF_A_TURN, Fault, Kind
from avp.pipeline.check.fitting import PARTS, best_lag, gains, lagged, refined, searched, step_towards

FEWEST_SIGHTINGS = 8  # of people, to judge a camera by

# Below these, a usual calibration's errors and a network's biases can look the same.
_LEAST_SHIFT = 0.08  # m
_LEAST_PARALLAX = 0.018  # the same over the distance to the people, which decides in a large rig
_LEAST_TURN = np.radians(1.1)
_LEAST_SCALE = 0.025
_LEAST_DELAY = 0.03  # s
_LEAST_GAIN = 0.04  # in the mean cost of a person
_ONE_FRAME_GAIN = 0.15  # the same for one frame: free-running cameras are half of one apart anyway
_SURE = 3.5  # standard errors by which the gain must be above nothing

_WORTH_A_FIT = 0.7  # share of those limits that one step must reach
_HINT = 0.01  # gain in the mean cost, a moment away, at which all lags are tried
_LOST = 0.5  # share of its chances under which a camera is searched for afresh
_UNEXPLAINED = 0.25  # and under which it is a suspect, whatever the cause
_SIMPLER = 0.9  # share of the best gain at which a guess with fewer unknowns is preferred
_UPSIDE_DOWN = np.radians(160)
_TELLING_LAG = 0.12  # s; timing counts as checked if so much would show


@dataclass(frozen=True)
class Diagnosis:
    fault: Fault | None = None
    gain: float = 0.0  # the evidence, comparable among cameras


def is_lost(start: Comparison) -> bool:
    return start.chances >= FEWEST_SIGHTINGS and start.in_place < _LOST * start.chances


def looks_off(start: Comparison, fps: float) -> bool:
    """A quick look, which errs towards yes."""
    far = max(round(_TELLING_LAG * fps), 3)
    hints = {-far: _HINT, far: _HINT, -1: _WORTH_A_FIT * _ONE_FRAME_GAIN, 1: _WORTH_A_FIT * _ONE_FRAME_GAIN}
    return looks_misplaced(start) or any(
        looks_mistimed(start, lagged(start, lag), hint) for lag, hint in hints.items()
    )


def looks_misplaced(start: Comparison, margin: float = _WORTH_A_FIT) -> bool:
    if start.chances < FEWEST_SIGHTINGS:
        return False
    kinds: list[Kind] = ["displaced", "turned", "focal_length"]
    return is_lost(start) or any(_size(start, step_towards(start, kind)) > margin for kind in kinds)


def looks_mistimed(start: Comparison, other: Comparison, hint: float) -> bool:
    """Whether `other`, a moment away, lowers the mean cost by `hint`."""
    return start.chances >= FEWEST_SIGHTINGS and gains(start, other).sum() > hint * start.chances


def shows_timing(start: Comparison, fps: float) -> bool:
    """Whether people move enough, and frames are close enough, for an offset to show."""
    lag = int(_TELLING_LAG * fps + 0.1)
    losses = [gains(lagged(start, each), start) for each in (lag, -lag)]
    # A camera that is out of step also fits worse in one direction, so the other must not fit better.
    return lag > 0 and any(map(_is_sure, losses)) and all(loss.sum() >= 0 for loss in losses)


def diagnose(start: Comparison, fps: float, slack: float = 1.0) -> Diagnosis:
    """`slack` multiplies the least shift, turn and scale that count as a fault."""
    timed = best_lag(start)
    delay, late_gain = timed.guess.lag / fps, _gain(start, timed)
    misplaced = _misplaced(start, slack)
    clear = abs(timed.guess.lag) > 1 or late_gain > _ONE_FRAME_GAIN * timed.in_place
    if clear and abs(delay) >= _LEAST_DELAY and late_gain > misplaced.gain and not _is_unexplained(timed):
        frames = f"{abs(timed.guess.lag)} frame{'s' * (abs(timed.guess.lag) > 1)}"
        text = f"is {1000 * abs(delay):.0f} ms {'late' if delay > 0 else 'early'} ({frames})"
        if also := _misplaced(timed, slack).fault:
            return Diagnosis(
                Fault(also.kind, f"{text}, and {also.text}", also.shift, also.turn, also.scale, delay),
                late_gain,
            )
        return Diagnosis(Fault("out_of_step", text, delay=delay), late_gain)
    if not misplaced.fault and _is_unexplained(start):
        text = "disagrees with the others: it may be far out of step, or show another take or lens"
        return Diagnosis(Fault("disagrees", text))
    return misplaced


def _is_unexplained(comparison: Comparison) -> bool:
    chances = min(comparison.chances, comparison.expected.sum())
    return bool(chances >= FEWEST_SIGHTINGS and comparison.in_place < _UNEXPLAINED * chances)


def _misplaced(start: Comparison, slack: float) -> Diagnosis:
    fits = {kind: (searched if is_lost(start) else refined)(start, kind) for kind in PARTS}
    earned = {kind: _gain(start, fit) for kind, fit in fits.items() if not _is_unexplained(fit)}
    if not any(earned.values()):
        return Diagnosis()
    near_best = [kind for kind, gain in earned.items() if gain >= _SIMPLER * max(earned.values())]
    kind = min(near_best, key=lambda kind: (len(PARTS[kind]) > 3, -earned[kind]))
    # A shift and a turn can cancel, so both come out too large: one alone must be over its limit too.
    tried = [each for each in PARTS if len(PARTS[each]) <= 3] if len(PARTS[kind]) > 3 else [kind]
    if not is_lost(start) and not any(
        earned.get(each) and _size(start, fits[each].guess) > slack for each in tried
    ):
        return Diagnosis()
    if _size(start, fits[kind].guess) <= slack:
        return Diagnosis()
    return Diagnosis(_described(kind, start, fits[kind].guess), earned[kind])


def _gain(before: Comparison, after: Comparison) -> float:
    """Nothing, unless it is both clear and of some size."""
    each = gains(before, after)
    real = _is_sure(each) and each.sum() > _LEAST_GAIN * after.in_place and after.in_place >= FEWEST_SIGHTINGS
    return float(each.mean() * before.taken.sum()) if real else 0.0


def _is_sure(each: np.ndarray) -> bool:
    each = each[each != 0]
    return len(each) >= FEWEST_SIGHTINGS and bool(each.mean() * np.sqrt(len(each)) > _SURE * each.std())


def _change(start: Comparison, guess: Guess) -> tuple[float, float, float]:
    turn = cv2.Rodrigues(start.guess.rotation.T @ guess.rotation)[0]
    shift = guess.position - start.guess.position
    return float(np.linalg.norm(shift)), float(np.linalg.norm(turn)), float(guess.focal * guess.resolution)


def _size(start: Comparison, guess: Guess) -> float:
    """In multiples of the least that is reported."""
    shift, turn, scale = _change(start, guess)
    least_shift = max(_LEAST_SHIFT * start.reference.metre, _LEAST_PARALLAX * start.distance)
    return max(shift / least_shift, turn / _LEAST_TURN, abs(np.log(scale)) / _LEAST_SCALE)


def _described(kind: Kind, start: Comparison, guess: Guess) -> Fault:
    shift, turn, scale = _change(start, guess)
    lens = start.footage.camera.intrinsics
    moved, turned = (
        f"is {100 * shift:.0f} cm from its calibrated place",
        f"turned by {np.degrees(turn):.1f} degrees",
    )
    if turn > _UPSIDE_DOWN and guess.rotation[:, 2] @ start.guess.rotation[:, 2] > 0.8:
        return HALF_A_TURN
    texts = {
        "displaced": moved,
        "turned": f"is {turned}",
        "displaced_and_turned": f"{moved}, and {turned}",
        "focal_length": f"has a focal length of about {scale * lens.focal:.0f} px, not {lens.focal:.0f}",
        "resolution": f"has images of about {scale * lens.width:.0f}x{scale * lens.height:.0f}, "
        f"and is calibrated for {lens.width}x{lens.height}",
    }
    return Fault(kind, texts[kind], shift, turn, scale)
