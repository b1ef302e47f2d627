"""The viewer node, in a real browser."""

import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import cv2
import numpy as np
import psutil
import pytest
import viser
from playwright.sync_api import sync_playwright
from sensor_msgs.msg import Image
from visualization_msgs.msg import MarkerArray

from avp.geometry.fence import Fence
from avp.recordings.drawing import track_colour
from avp.ros import convert, images, markers, qos
from avp.ros.names import MARKERS
from avp.sim.motion import open_motion

MAGENTA = (255, 0, 255)


@pytest.fixture
def page():
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if browser is None:
        pytest.skip("There is no Chromium on PATH; `make test` installs it.")
    flags = [
        "--enable-unsafe-swiftshader",  # WebGL without a GPU
        "--disable-quic",
        "--host-resolver-rules=MAP other.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=browser, args=flags)
        page = chromium.new_page(viewport={"width": 1100, "height": 640})
        page.set_default_timeout(120_000)
        yield page
        chromium.close()


def area(screen, colour):
    """Pixels of about this colour's hue; the page shades what it draws."""
    hue = int(cv2.cvtColor(np.array([[colour]], np.uint8), cv2.COLOR_RGB2HSV)[0, 0, 0])
    found = cv2.cvtColor(screen[:, :, ::-1], cv2.COLOR_RGB2HSV)
    return int(((np.abs(found[..., 0].astype(int) - hue) < 5) & (found[..., 1:] > 90).all(axis=-1)).sum())


def test_the_page_shows_markers_and_the_image_and_stays_on_loopback(probe, start_node, page, tmp_path):
    viewer = start_node("viewer", cameras=["/drone1/camera"], port=18080)
    address = probe.until(lambda: re.search(r"http://127\.0\.0\.1:\d+", viewer.output())).group()
    sockets = psutil.Process(viewer.pid).net_connections("tcp")
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
    scenes = probe.node.create_publisher(MarkerArray, MARKERS, qos.RELIABLE)
    pictures = probe.node.create_publisher(Image, "/drone1/camera/image_raw", qos.SENSOR)
    picture = images.to_image(convert.to_header(0), np.full((480, 640, 3), MAGENTA, np.uint8))
    fence = markers.fence_marker(Fence(np.array([-4, -4, 0.5]), np.array([4, 4, 2.5])))
    people = markers.people_markers(open_motion("still", people=2).at(0))

    requested, errors = [], []
    page.context.on("request", lambda request: requested.append(request.url))
    page.on("websocket", lambda socket: requested.append(socket.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(address)

    def shown(drawn):
        """Whether the page has the image, and each person's colour clear of its panels."""
        scenes.publish(markers.snapshot([fence, *drawn]))
        pictures.publish(picture)
        screen = cv2.imdecode(np.frombuffer(page.screenshot(path=tmp_path / "page.png"), np.uint8), 1)
        return [
            area(screen, MAGENTA) > 50_000,
            *(area(screen[160:, :650], track_colour(n)) > 200 for n in (1, 2)),
        ]

    probe.until(lambda: shown(people) == [True, True, True], timeout=120)
    probe.until(lambda: shown(people[3:]) == [True, False, True], timeout=120)
    assert not errors
    assert {urlsplit(url).hostname for url in requested if not url.startswith(("blob:", "data:"))} == {
        "127.0.0.1"
    }

    page.close()
    probe.until(lambda: scenes.get_subscription_count() == pictures.get_subscription_count() == 0)


@pytest.fixture
def other_site(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever).start()
        yield f"http://127.0.0.1:{site.server_port}"
        site.shutdown()


def test_no_other_page_can_read_the_viewer(probe, start_node, page, other_site):
    viewer = start_node("viewer", port=18080)
    address = probe.until(lambda: re.search(r"http://127\.0\.0\.1:\d+", viewer.output())).group()

    def gets_data_from(url):
        page.goto(url)
        script = """([url, protocol]) => new Promise(resolve => {
            const socket = new WebSocket(url, protocol);
            socket.onmessage = () => resolve(true);
            socket.onclose = () => resolve(false);
        })"""
        return page.evaluate(script, [address.replace("http", "ws"), f"viser-v{viser.__version__}"])

    assert not gets_data_from(other_site)
    assert page.goto(address.replace("127.0.0.1", "other.test")).status == 403
    assert page.goto(f"{address}/?websocket={other_site.replace('http', 'ws')}").status == 403
    assert gets_data_from(address)
