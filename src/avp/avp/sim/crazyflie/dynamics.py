"""What avp uses of rotorpy, imported without the PyTorch that it takes if it can: that is 500 MB."""

import sys

_hide_torch = "torch" not in sys.modules
if _hide_torch:
    sys.modules["torch"] = None  # type: ignore[assignment]
try:
    from rotorpy.controllers.quadrotor_control import SE3Control
    from rotorpy.vehicles.crazyflie_params import quad_params
    from rotorpy.vehicles.multirotor import Multirotor, quat_dot
finally:
    if _hide_torch:
        del sys.modules["torch"]

__all__ = ["Multirotor", "SE3Control", "quad_params", "quat_dot"]
