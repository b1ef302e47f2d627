import numpy as np
import pytest

from avp.errors import InputError
from avp.robots.limits import check_uri, flight_limits

FENCE = [-1, -2, 0.4, 1, 2, 2]


def test_only_the_simulator_has_a_default_fence():
    assert flight_limits("sim").fence.high.tolist() == [4, 4, 2.5]
    assert flight_limits("crazyflie", FENCE).fence.low.tolist() == [-1, -2, 0.4]
    with pytest.raises(InputError, match="your own params_file"):
        flight_limits("crazyflie")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"robot": "crazyfly"}, "Did you mean 'crazyflie'"),
        ({"fence": FENCE[:4]}, "xmin, ymin"),
        ({"fence": FENCE[::-1]}, "low corner"),
        ({"fence": [*FENCE[:5], np.inf]}, "finite"),
        ({"clearance": np.nan}, "clearance"),
        ({"clearance": 0}, "clearance"),
        ({"speed": 0}, "speed"),
        ({"speed": 3}, "speed"),
        ({"separation": -1}, "separation"),
        ({"obstacles": FENCE[:5]}, "5 numbers"),
        ({"obstacles": FENCE * 33}, "at most 32"),
        ({"obstacles": FENCE + FENCE[::-1]}, "Box 2"),
        ({"obstacles": [*FENCE[:5], np.nan]}, "Box 1"),
    ],
)
def test_bad_limits_name_their_cause(settings, cause):
    with pytest.raises(InputError, match=cause):
        flight_limits(**{"robot": "sim", **settings})


@pytest.mark.parametrize(
    "uri",
    [
        "",
        "radio://0/80/2M",
        "usb://0",
        "tcp://127.0.0.1:5000",
        "udp://192.0.2.1:19850",
        "udp://0.0.0.0:19850",
        "udp://127.0.0.1",
        "udp://127.0.0.1:port",
        "udp://127.0.0.1.example:19850",
        "udp://127.0.0.1:1@192.0.2.1:19850",
    ],
)
def test_the_simulated_robot_reaches_only_loopback_udp(uri):
    check_uri("sim", "udp://127.0.0.1:19850")
    with pytest.raises(InputError, match="only the simulator"):
        check_uri("sim", uri)


@pytest.mark.parametrize(
    "uri", ["", "radio://[0", "radio://0/126/2M", "radio://0/80/1m", "radio://0/80/2M/G7"]
)
def test_a_real_robot_needs_a_uri(uri):
    check_uri("crazyflie", "radio://0/80/2M/E7E7E7E7E7")
    check_uri("crazyflie", "radio://9E1A2B3C4D/125/250K?rate_limit=100")
    with pytest.raises(InputError, match="needs a uri"):
        check_uri("crazyflie", uri)
