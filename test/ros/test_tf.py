import numpy as np

from avp.geometry.transforms import rigid
from avp.ros.tf import TransformListener, TransformPublisher

QUARTER_TURN = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])


def shift(x, y=0.0):
    return rigid(np.eye(3), np.array([x, y, 0.0]))


def test_a_chain_is_interpolated_and_never_extrapolated(probe):
    publisher = TransformPublisher(probe.node)
    publisher.send_static("earth", "map", shift(100))
    publisher.send_static("earth", "odom", shift(100, 5))
    publisher.send_static("body", "eye", rigid(QUARTER_TURN, np.array([0.5, 0, 0])))
    publisher.send_static("a", "b", shift(1))
    publisher.send_static("b", "a", shift(1))
    listener = TransformListener(probe.node)

    def moved():
        publisher.send(10.0, "odom", "body", shift(0))
        publisher.send(10.2, "odom", "body", shift(2))
        publisher.send(10.3, "odom", "body", shift(np.nan))
        return listener.lookup("eye", 10.1) is not None

    probe.until(moved)
    np.testing.assert_allclose(listener.lookup("eye", 10.1), rigid(QUARTER_TURN, [1.5, 5, 0]), atol=1e-9)
    np.testing.assert_allclose(listener.lookup("/eye")[:3, 3], [2.5, 5, 0], atol=1e-9)
    assert listener.moves("eye")
    assert not listener.moves("odom")
    for frame, stamp in [("eye", 10.25), ("eye", 9.9), ("nowhere", 10.1), ("a", 10.1)]:
        assert listener.lookup(frame, stamp) is None
