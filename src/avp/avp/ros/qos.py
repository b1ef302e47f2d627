"""The qualities of service in use."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

#: Only the newest message is kept, so a slow reader drops old ones. It hears any kind of publisher.
SENSOR = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
RELIABLE = QoSProfile(depth=10)
#: The newest message also reaches a reader that starts later.
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
#: For results: like LATCHED, with enough history to resend what a busy reader missed.
RESULTS = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
