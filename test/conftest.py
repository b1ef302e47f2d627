"""What every test shares: a private ROS 2 domain, repeatable property tests, the real recordings,
and the two lanes in which `make test` runs them."""

import os
from contextlib import suppress
from pathlib import Path

import psutil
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


_ROS_TESTS = Path(__file__).resolve().parent / "ros"
_BACKGROUND = pytest.mark.xdist_group("background")
_LOWEST_PRIORITY = 19
_BACKGROUND_TIMEOUT = 900  # s: such a test stands still while a graph takes every core


@pytest.hookimpl(tryfirst=True)  # before -m selects, and before xdist reads the groups
def pytest_collection_modifyitems(config, items):
    """Real-time tests mostly wait. With `--dist loadgroup`, the others get the processor meanwhile."""
    for item in items:
        if item.path.resolve().is_relative_to(_ROS_TESTS):
            item.add_marker("realtime")
        if not config.getoption("loadgroup", False):  # which xdist sets in its workers
            continue
        if item.get_closest_marker("realtime"):
            item.add_marker(pytest.mark.xdist_group("realtime"))
        else:
            item.add_marker(_BACKGROUND)
            item.add_marker(pytest.mark.timeout(_BACKGROUND_TIMEOUT))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """There is no way back up, and none is needed: a worker runs one group."""
    if _BACKGROUND.mark not in item.own_markers or os.getsid(0) == os.getpid():
        return
    # Desktop kernels share the processor equally among sessions, unless a session has a niceness too.
    os.setsid()
    with suppress(OSError):
        Path("/proc/self/autogroup").write_text(str(_LOWEST_PRIORITY))
    for thread in psutil.Process().threads():  # on Linux each has its own
        with suppress(ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, thread.id, _LOWEST_PRIORITY)
