"""What every test shares: a private ROS 2 domain, repeatable property tests, and the real recordings."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Never the user's own domain, where a real drone may listen. Ids above 101 collide with ephemeral ports.
_TEST_DOMAINS = [domain for domain in range(60, 102) if str(domain) != os.environ.get("ROS_DOMAIN_ID")]

os.environ.update(
    ROS_DOMAIN_ID=str(_TEST_DOMAINS[os.getpid() % len(_TEST_DOMAINS)]),
    ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
    ROS_PYTHON_CHECK_FIELDS="1",  # without it, a number of the wrong type is silently corrupted
)
if os.environ.get("ROS_DISTRO") == "humble":  # which has no discovery range
    os.environ["ROS_LOCALHOST_ONLY"] = "1"

settings.register_profile(
    "avp", derandomize=True, deadline=None, max_examples=50, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("avp")


@pytest.fixture(scope="session")
def shared_data(pytestconfig):
    """The folder of public recordings, which their licences keep out of the repository."""
    folder = Path(os.environ.get("AVP_DATA", pytestconfig.rootpath.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"No recordings in {folder}: set AVP_DATA to their folder.")
    return folder.resolve()
