"""What a test can break in a simulated Crazyflie."""

from dataclasses import dataclass


@dataclass
class Faults:
    """Change a field at any time. The battery's `charge` and the vehicle's `offset` can be set too."""

    deaf: bool = False  # no packet reaches the drone
    mute: bool = False  # none leaves it
    positioning_lost: bool = False  # its own positioning system gives nothing; external poses still count
    drift: tuple[float, float, float] = (0.0, 0.0, 0.0)  # m/s at which a confident estimate runs off
    refuses_arming: bool = False
    tumbled: bool = False

    def lose_radio(self) -> None:
        self.deaf = self.mute = True
