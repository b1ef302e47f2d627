import json
import re
import shutil
from base64 import b64decode
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import avp
from avp.pipeline import report
from support.recording_files import PERSON, ring

NAME = "</script><b>Tür & $data <!--"
RIG = ring([NAME, "b", "c"], (640, 480))
FRAMES = 25


@pytest.fixture(scope="module")
def result():
    walk = PERSON + np.linspace([-0.5, 0, 0], [0.5, 0, 0], FRAMES)[:, None]
    keypoints = np.stack([camera.project(walk) for camera in RIG], axis=1)
    return avp.reconstruct(avp.from_keypoints(keypoints, RIG, 25), views=2)


def contents(result, path):
    result.save(path)
    return json.loads(re.search(r'application/json">(.*?)</script>', path.read_text("utf-8"))[1])


def test_it_plays_in_a_narrow_browser_with_no_network_and_names_as_text(result, tmp_path):
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("There is no Chromium on PATH; `make test` installs it.")
    noted = replace(
        result, details=replace(result.details, findings=replace(result.details.findings, untold=[NAME]))
    )
    (path,), errors, requests = noted.save(tmp_path / "<i>.HTML"), [], []
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=browser)
        page = chromium.new_page(viewport={"width": 360, "height": 700}, offline=True)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert page.inner_text("h1") == "avp report: <i>"
        assert page.inner_text("#cameras td") == NAME
        assert NAME in page.locator("#notes li").all_inner_texts()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        first = page.evaluate("scene.toDataURL()")
        page.click("#play")
        page.wait_for_selector("#clock:has-text('0.96 s, 1 in view')", timeout=120_000)
        assert page.evaluate("scene.toDataURL()") != first
        shown = page.evaluate("jointsOf(ids.length - 1)")
    np.testing.assert_allclose(shown, result.joints[-1, 0], atol=1e-3)
    assert (errors, len(requests)) == ([], 1)


def test_a_long_recording_is_thinned(result, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MOST_POSES", 10)
    data = contents(result, tmp_path / "report.html")
    assert (data["frames"], data["step"], len(data["times"])) == (FRAMES, 3, 9)
    assert sum(camera["used"] for camera in data["cameras"]) == pytest.approx(2)


def test_nobody_is_said(tmp_path):
    result = avp.reconstruct(avp.from_keypoints(np.full((2, 3, 17, 2), np.nan), RIG, 25))
    assert "Nobody was found." in contents(result, tmp_path / "report.html")["notes"]


def test_a_moving_camera_moves(result, tmp_path):
    recording = result.details.recording
    first, *others = recording.streams
    poses = {0.2: RIG[0], 0.7: RIG[1]}  # it has none where only the others have frames
    index = replace(first.index(), stamps=np.array(list(poses)))
    moving = replace(first, camera_at=poses.__getitem__, index=lambda: index)
    details = replace(result.details, recording=replace(recording, streams=[moving, *others]))
    cameras = contents(avp.Result(details), tmp_path / "report.html")["cameras"]
    moved, fixed, _ = (np.frombuffer(b64decode(each["frusta"]), "<f4").reshape(-1, 5, 3) for each in cameras)
    np.testing.assert_allclose(moved[[0, -1], 0], [RIG[0].position, RIG[1].position], atol=1e-5)
    assert (len(moved), len(fixed)) == (FRAMES, 1)
