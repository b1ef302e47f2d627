import json

import pytest
from typer.testing import CliRunner

from avp.cli import doctor
from avp.cli.main import app
from avp.errors import InputError
from avp.inference.session import available_devices


def test_it_reports_each_part_and_downloads_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("AVP_MODELS", str(tmp_path))
    result = CliRunner().invoke(app, ["doctor", "--json"])
    found = json.loads(result.stdout)
    assert result.exit_code == 0
    assert list(found) == ["cpu", "cuda", "tensorrt", "torch", "models", "rendering", "ros", "radio"]
    assert found["cpu"]["ok"] and found["rendering"]["ok"] and found["ros"]["ok"]
    assert "cuda" in available_devices() or not found["cuda"]["ok"]
    assert not found["models"]["ok"] and "avp models fetch" in found["models"]["detail"]
    assert found["torch"]["ok"] or "torch" in found["torch"]["detail"]
    assert {path.name for path in tmp_path.iterdir()} <= {"tensorrt"}


def test_the_radio_is_found_in_the_list_of_usb_devices(tmp_path, monkeypatch):
    def plug(port, *values):
        (tmp_path / port).mkdir()
        for name, value in zip(("idVendor", "idProduct", "busnum", "devnum"), values, strict=True):
            (tmp_path / port / name).write_text(f"{value}\n")

    monkeypatch.setattr(doctor, "_USB_DEVICES", tmp_path)
    monkeypatch.setattr(doctor, "_USB_NODES", tmp_path)
    plug("1-1", "046d", "0825", 1, 2)
    with pytest.raises(InputError, match="No Crazyradio"):
        doctor._radio()
    plug("1-2", "1915", "7777", 1, 14)
    with pytest.raises(InputError, match="udev"):
        doctor._radio()
    (tmp_path / "001").mkdir()
    (tmp_path / "001/014").touch()
    assert doctor._radio() == f"Crazyradio at {tmp_path}/001/014."
