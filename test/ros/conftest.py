"""Fixtures for tests over real DDS. Each test has a ROS domain of its own, on loopback."""

import fcntl
import itertools
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest
import rclpy
from rclpy.executors import SingleThreadedExecutor

from avp.ros import dds, qos
from support.flight import wait_for

# Clear of the low numbers that people pick, and of Linux's ephemeral ports, which start at domain 102.
DOMAINS = itertools.cycle(range(60, 100))


@pytest.fixture(autouse=True)
def ros_domain():
    """A domain that no other test on this machine holds."""
    saved = os.environ.copy()
    for domain in DOMAINS:
        with Path(tempfile.gettempdir(), f"avp-test-{os.getuid()}-domain-{domain}.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            os.environ.update(ROS_DOMAIN_ID=str(domain), ROS_PYTHON_CHECK_FIELDS="1", AVP_NETWORK="loopback")
            dds.configure(publishes_images=True)
            yield domain
            os.environ.clear()
            os.environ.update(saved)
            return


class Probe:
    """A node in the test's own process, spun by a thread."""

    def __init__(self):
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context)
        self.node = rclpy.create_node("probe", context=self.context)
        self._executor = SingleThreadedExecutor(context=self.context)
        self._executor.add_node(self.node)
        self._closing = False
        self._thread = threading.Thread(target=self._spin)
        self._thread.start()

    def _spin(self):
        while not self._closing:
            self._executor.spin_once(0.05)

    def collect(self, kind, topic, quality=qos.SENSOR):
        """A list that grows as messages arrive."""
        messages = []
        self.node.create_subscription(kind, topic, lambda message: messages.append(message), quality)
        return messages

    until = staticmethod(wait_for)

    def call(self, kind, name, request=None):
        client = self.node.create_client(kind, name)
        self.until(client.service_is_ready)
        response = client.call_async(request or kind.Request())
        self.until(response.done)
        return response.result()

    def close(self):
        self._closing = True
        self._thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        self.context.shutdown()


@pytest.fixture
def probe(ros_domain):
    probe = Probe()
    yield probe
    probe.close()


class Process(subprocess.Popen):
    def __init__(self, command, log):
        self._log = log
        with log.open("w") as file:
            super().__init__(command, stdout=file, stderr=subprocess.STDOUT, start_new_session=True)

    def output(self):
        return self._log.read_text()


@pytest.fixture
def start_process(ros_domain, tmp_path):
    """Starts commands, and after the test stops them, first started last, and prints their output."""
    processes = []

    def start(*command):
        processes.append(Process(command, tmp_path / f"process_{len(processes)}.log"))
        return processes[-1]

    yield start
    for process in reversed(processes):
        process.send_signal(signal.SIGINT)
        try:
            process.wait(40)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
        print(process.args, process.output(), sep="\n")


@pytest.fixture
def start_node(start_process):
    def start(executable, namespace="/", **parameters):
        arguments = ["--ros-args", "-r", f"__ns:={namespace}"]
        for name, value in parameters.items():
            arguments += ["-p", f"{name}:={json.dumps(value, default=str)}"]
        return start_process(sys.executable, "-m", "avp.ros.start", executable, *arguments)

    return start
