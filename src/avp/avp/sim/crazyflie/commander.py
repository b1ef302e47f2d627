"""The firmware's commanders: who steers."""

from avp.sim.crazyflie.dynamics import STEP
from avp.sim.crazyflie.planner import Landing, Trajectory
from avp.sim.crazyflie.vehicle import Target, Tilt


class Commander:
    """A streamed setpoint outranks the high-level commander, even after the stream has gone silent."""

    def __init__(self) -> None:
        self.setpoint: Target | Tilt | None = None  # None is zero thrust
        self.age = 0.0  # s since anyone set it
        self.plan: Landing | Trajectory | None = None
        self._streaming = False
        self._disabled = False  # the planner gives nothing, not even zero thrust
        self._elapsed = 0.0  # s into the plan

    def stream(self, setpoint: Target | Tilt | None) -> None:
        """Take a low-level setpoint, and stop the planner."""
        self.setpoint, self.age, self._streaming = setpoint, 0.0, True
        self.plan, self._disabled = None, False

    def end_stream(self) -> None:
        """Hand over to the high-level commander. If it has no plan, that turns the motors off."""
        self._streaming = False

    def start(self, plan: Landing | Trajectory) -> None:
        if not (isinstance(plan, Landing) and isinstance(self.plan, Landing)):
            self.plan, self._elapsed, self._disabled = plan, 0.0, False

    def step(self, can_fly: bool) -> None:
        self.age += STEP
        self._elapsed += STEP
        if not can_fly or (isinstance(self.plan, Landing) and self._elapsed >= self.plan.duration):
            self.plan = None
        target = None if self.plan is None else self.plan.at(self._elapsed)
        if self.plan is not None and target is None:
            self.plan, self._disabled = None, True
        if can_fly and not self._streaming and not self._disabled:
            self.setpoint, self.age = target, 0.0
