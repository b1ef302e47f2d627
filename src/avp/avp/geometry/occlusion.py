"""People hiding each other, for compiled code."""

from avp.compiled import helper
from avp.geometry.small_algebra import Vector, add, dot, length, subtract

_SOLID_RADIUS = 0.15  # m about the line from the feet to the head: nothing shows through
_LOOSE_RADIUS = 0.45  # m: arms, and the error of a prediction, reach this far


@helper
def clear_share(eye: Vector, target: Vector, feet: Vector, head: Vector) -> float:
    """The chance that a person, a column from `feet` to `head`, leaves `target` visible from `eye`."""
    sight, column, offset = subtract(target, eye), subtract(head, feet), subtract(eye, feet)
    sight_squared, skew = dot(sight, sight), dot(sight, column)
    up = (sight_squared * dot(column, offset) - skew * dot(sight, offset)) / (
        sight_squared * dot(column, column) - skew * skew + 1e-9
    )
    nearest = subtract(add(feet, column, min(max(up, 0.0), 1.0)), eye)
    along = dot(nearest, sight) / sight_squared
    if not 0.0 < along < 1.0:
        return 1.0
    miss = length(add(nearest, sight, -along))
    return min(max((miss - _SOLID_RADIUS) / (_LOOSE_RADIUS - _SOLID_RADIUS), 0.0), 1.0)
