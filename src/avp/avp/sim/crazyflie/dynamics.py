"""rotorpy's Crazyflie and its attitude controller, compiled: rotorpy's own step takes most of a millisecond.

The parameters are rotorpy's, and a test holds the forces and the rotor commands to its own.
"""

import math

import numpy as np
from rotorpy.vehicles.crazyflie_params import quad_params

from avp.compiled import helper, kernel
from avp.geometry.small_algebra import Vector, cross, dot, unit, vector_at
from avp.robots.limits import REST_HEIGHT

STEP = 0.01  # s; the firmware's position loop runs at 100 Hz too
GRAVITY = 9.81  # m/s^2

#: Where each part of the state starts. The attitude is x, y, z, w, and the spin is in the body's frame.
POSITION, VELOCITY, ATTITUDE, SPIN, ROTORS, STATE_SIZE = 0, 3, 6, 10, 13, 17

# The stock firmware's cascade: position error asks for velocity, and velocity error for tilt.
POSITION_GAIN = 2.0  # 1/s
TOP_SPEED = 1.1  # m/s along each axis
VELOCITY_GAIN = (4.3, 4.3, 9.0)  # 1/s; the firmware's 25 degrees per m/s, and rotorpy's for z

MASS = quad_params["mass"]
_INERTIA = (quad_params["Ixx"], quad_params["Iyy"], quad_params["Izz"])
_ARMS = np.array(list(quad_params["rotor_pos"].values()))
_LIFT, _EDGE_DRAG, _AXIAL_DRAG = quad_params["k_eta"], quad_params["k_d"], quad_params["k_z"]
_TWISTS = quad_params["rotor_directions"] * quad_params["k_m"]
_TOP_ROTOR_SPEED = float(quad_params["rotor_speed_max"])
_ROTOR_RESPONSE = 1 - math.exp(-STEP / quad_params["tau_m"])
_TILT_GAIN, _SPIN_GAIN = float(quad_params["kp_att"]), float(quad_params["kd_att"])
#: From thrust and the three moments to the squares of the rotors' speeds.
_MIXER = np.linalg.inv([np.full(4, _LIFT), _LIFT * _ARMS[:, 1], -_LIFT * _ARMS[:, 0], _TWISTS]).copy()
FULL_THRUST = 4 * _LIFT * _TOP_ROTOR_SPEED**2  # N


@helper
def _axes(state: np.ndarray) -> tuple[Vector, Vector, Vector]:
    """The body's forward, left and up, in the world."""
    x, y, z, w = state[ATTITUDE], state[ATTITUDE + 1], state[ATTITUDE + 2], state[ATTITUDE + 3]
    return (
        (1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w)),
        (2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w)),
        (2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y)),
    )


@helper
def _gyroscopic(spin: Vector) -> Vector:
    return cross(spin, (_INERTIA[0] * spin[0], _INERTIA[1] * spin[1], _INERTIA[2] * spin[2]))


@kernel
def steer(state: np.ndarray, force: Vector, yaw: float, commands: np.ndarray) -> float:
    """Fill in the rotor speeds that turn the body to push along `force`. Returns their thrust in N."""
    forward, left, up = _axes(state)
    wanted_up = unit(force)
    wanted_left = unit(cross(wanted_up, (math.cos(yaw), math.sin(yaw), 0.0)))
    wanted_forward = cross(wanted_left, wanted_up)
    errors = (
        dot(wanted_up, left) - dot(wanted_left, up),
        dot(wanted_forward, up) - dot(wanted_up, forward),
        dot(wanted_left, forward) - dot(wanted_forward, left),
    )
    spin, thrust = vector_at(state, SPIN), dot(force, up)
    gyroscopic = _gyroscopic(spin)
    for rotor in range(4):
        square = _MIXER[rotor, 0] * thrust
        for axis in range(3):
            turn = -_TILT_GAIN * errors[axis] / 2 - _SPIN_GAIN * spin[axis]
            square += _MIXER[rotor, axis + 1] * (_INERTIA[axis] * turn + gyroscopic[axis])
        commands[rotor] = min(math.sqrt(max(square, 0.0)), _TOP_ROTOR_SPEED)
    return thrust


@kernel
def position_force(state: np.ndarray, error: np.ndarray, target: Vector) -> Vector:
    """What the position controller asks for, when its estimate is off by `error`: position, then velocity."""

    def along(axis: int) -> float:
        speed = POSITION_GAIN * (target[axis] - state[POSITION + axis] - error[axis])
        shortfall = min(max(speed, -TOP_SPEED), TOP_SPEED) - state[VELOCITY + axis] - error[3 + axis]
        return MASS * VELOCITY_GAIN[axis] * shortfall

    return along(0), along(1), along(2) + MASS * GRAVITY


@kernel
def accelerations(state: np.ndarray) -> tuple[Vector, Vector]:
    """The linear one in the world's frame, and the angular one in the body's."""
    forward, left, up = _axes(state)
    velocity, spin = vector_at(state, VELOCITY), vector_at(state, SPIN)
    fx = fy = fz = mx = my = mz = 0.0
    for rotor in range(4):
        speed, arm = state[ROTORS + rotor], vector_at(_ARMS[rotor], 0)
        swing = cross(spin, arm)
        push = (
            -speed * _EDGE_DRAG * (dot(velocity, forward) + swing[0]),
            -speed * _EDGE_DRAG * (dot(velocity, left) + swing[1]),
            speed * (_LIFT * speed - _AXIAL_DRAG * (dot(velocity, up) + swing[2])),
        )
        moment = cross(arm, push)
        fx, fy, fz = fx + push[0] / MASS, fy + push[1] / MASS, fz + push[2] / MASS
        mx, my, mz = mx + moment[0], my + moment[1], mz + moment[2] + _TWISTS[rotor] * speed**2
    gx, gy, gz = _gyroscopic(spin)
    return (
        fx * forward[0] + fy * left[0] + fz * up[0],
        fx * forward[1] + fy * left[1] + fz * up[1],
        fx * forward[2] + fy * left[2] + fz * up[2] - GRAVITY,
    ), ((mx - gx) / _INERTIA[0], (my - gy) / _INERTIA[1], (mz - gz) / _INERTIA[2])


@kernel
def move(state: np.ndarray, commands: np.ndarray) -> float:
    """Advance by `STEP`, by semi-implicit Euler. Returns the speed at which it met the floor, or 0."""
    for rotor in range(4):
        state[ROTORS + rotor] += _ROTOR_RESPONSE * (commands[rotor] - state[ROTORS + rotor])
    linear, angular = accelerations(state)
    for axis in range(3):
        state[VELOCITY + axis] += STEP * linear[axis]
        state[SPIN + axis] += STEP * angular[axis]
        state[POSITION + axis] += STEP * state[VELOCITY + axis]
    spin, part, scalar = vector_at(state, SPIN), vector_at(state, ATTITUDE), state[ATTITUDE + 3]
    swirl = cross(part, spin)
    for axis in range(3):
        state[ATTITUDE + axis] += STEP / 2 * (scalar * spin[axis] + swirl[axis])
    state[ATTITUDE + 3] -= STEP / 2 * dot(part, spin)

    impact = 0.0
    if state[POSITION + 2] <= REST_HEIGHT:
        impact = -state[VELOCITY + 2]
        state[POSITION + 2] = REST_HEIGHT
        state[ATTITUDE] = state[ATTITUDE + 1] = 0.0
        for axis in range(3):
            state[POSITION + axis] -= STEP * state[VELOCITY + axis] * (axis < 2)  # the legs do not slide
            state[VELOCITY + axis] = state[SPIN + axis] = 0.0
    part = vector_at(state, ATTITUDE)
    length = math.sqrt(dot(part, part) + state[ATTITUDE + 3] ** 2)
    for axis in range(4):
        state[ATTITUDE + axis] /= length
    return impact


@kernel
def angles(state: np.ndarray) -> Vector:
    """Roll, pitch and yaw in radians, as in REP-103."""
    forward, left, up = _axes(state)
    pitch = -math.asin(min(max(forward[2], -1.0), 1.0))
    return math.atan2(left[2], up[2]), pitch, math.atan2(forward[1], forward[0])


@kernel
def wander(drift: np.ndarray, kept: float, fresh: np.ndarray, fault: np.ndarray, error: np.ndarray) -> None:
    """One step of a slow random error, and its sum with a fault's error in position and velocity."""
    for axis in range(6):
        drift[axis] = kept * drift[axis] + fresh[axis]
        error[axis] = fault[axis] + (drift[axis] if axis < 3 else 0.0)
