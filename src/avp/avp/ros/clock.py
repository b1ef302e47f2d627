"""Time under `use_sim_time`, where the ROS clock may stand still or start again."""

from collections.abc import Callable

from rclpy.clock import Clock, ClockType, JumpHandle, JumpThreshold
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.timer import Timer

_RESTART = Duration(nanoseconds=-100_000_000)  # a smaller step back is jitter


def wall_timer(node: Node, period: float, callback: Callable[[], object]) -> Timer:
    """For work that goes on while a bag is paused, or has not begun."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def on_restart(node: Node, callback: Callable[[], None]) -> JumpHandle:
    """Calls back when simulated time goes back, as a bag loops. Keep the handle."""
    threshold = JumpThreshold(min_forward=None, min_backward=_RESTART, on_clock_change=False)
    return node.get_clock().create_jump_callback(threshold, post_callback=lambda _: callback())
