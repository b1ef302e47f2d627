"""`avp doctor`: what works on this machine, and what to do about the rest."""

import os
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from avp.cli.output import JsonOption, progress, report
from avp.errors import InputError

_USB_DEVICES = Path("/sys/bus/usb/devices")
_USB_NODES = Path("/dev/bus/usb")
_CRAZYRADIO = ["1915", "7777"]  # USB vendor and product
_PROBE_SIDE = 8  # px


def doctor(as_json: JsonOption = False) -> None:
    """Check the inference back ends, models, rendering, ROS 2 and the radio.

    It downloads nothing and never opens the radio. Few machines need every part, so the exit status is 0
    whatever it finds.
    """
    checks: dict[str, Callable[[], str]] = {
        **{device: partial(_inference, device) for device in ("cpu", "cuda", "tensorrt", "torch")},
        "models": _models,
        "rendering": _rendering,
        "ros": _ros,
        "radio": _radio,
    }
    findings = {}
    with progress("Checking", total=len(checks)) as advance:
        for name, check in checks.items():
            try:
                findings[name] = {"ok": True, "detail": check()}
            except InputError as error:
                findings[name] = {"ok": False, "detail": " ".join(str(error).split())}
            except Exception as error:  # a broken installation can raise anything, and is what we look for
                findings[name] = {"ok": False, "detail": f"{type(error).__name__}: {error}"}
            advance()
    lines = (
        f"{name:10}{'ok' if found['ok'] else 'no':4}{found['detail']}" for name, found in findings.items()
    )
    report(findings, "\n".join(lines), as_json)


def _inference(device: str) -> str:
    """Loads a convolution, and on a GPU runs it, since a listed back end may lack its libraries."""
    import onnx.parser
    import onnxruntime

    from avp.inference.network import Network
    from avp.inference.session import Session

    network = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 17]>
        probe (uint8[N, {_PROBE_SIDE}, {_PROBE_SIDE}, 3] images) => (float[N, 1, H, W] grey)
        <float[1, 3, 1, 1] weights = {{1, 1, 1}}>
        {{
            pixels = Cast<to = 1>(images)
            planes = Transpose<perm = [0, 3, 1, 2]>(pixels)
            grey = Conv(planes, weights)
        }}""")
    Session(Network(Path("a test network"), network.SerializeToString(), _PROBE_SIDE, _PROBE_SIDE), device)
    if device == "torch":
        return f"PyTorch {version('torch')} captured a network as CUDA graphs."
    return f"ONNX Runtime {onnxruntime.__version__} loaded a network."


def _models() -> str:
    from avp.inference.catalog import DEFAULT_MODELS, MODELS, model_folder
    from avp.inference.download import is_fetched

    fetched = [name for name, model in MODELS.items() if is_fetched(model)]
    if missing := [name for name in DEFAULT_MODELS if name not in fetched]:
        raise InputError(f"Not in {model_folder()} yet: {', '.join(missing)}. Run `avp models fetch`.")
    return f"{', '.join(fetched)}, in {model_folder()}."


def _rendering() -> str:
    if not find_spec("moderngl"):
        raise InputError("The simulator needs avp's `sim` extra: pip install '.[sim]'.")
    from avp.sim.renderer import open_context

    context = open_context()
    renderer = context.info["GL_RENDERER"]
    context.release()
    return f"OpenGL through EGL, on {renderer}."


def _ros() -> str:
    from avp.ros.installation import describe_ros

    return describe_ros()


def _radio() -> str:
    """Reads only the kernel's list of USB devices, so it cannot transmit."""
    if not find_spec("cflib"):
        raise InputError("A Crazyflie needs avp's `crazyflie` extra: pip install '.[crazyflie]'.")
    radios = []
    for device in sorted(path.parent for path in _USB_DEVICES.glob("*/idVendor")):
        *identity, bus, number = (
            (device / name).read_text().strip() for name in ("idVendor", "idProduct", "busnum", "devnum")
        )
        if identity == _CRAZYRADIO:
            radios.append(_USB_NODES / bus.zfill(3) / number.zfill(3))
    if not radios:
        raise InputError("No Crazyradio is plugged in. Only a real drone needs one.")
    if locked := [radio for radio in radios if not os.access(radio, os.R_OK | os.W_OK)]:
        raise InputError(f"You may not use the Crazyradio at {locked[0]}. docs/install.md has the udev rule.")
    return f"Crazyradio at {', '.join(map(str, radios))}."
