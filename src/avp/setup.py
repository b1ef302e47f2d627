"""The colcon package. pip reads pyproject.toml, at the repository's root, instead."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup


def files(pattern):
    return sorted(str(path) for path in Path().glob(pattern) if path.is_file())


modules = {Path(file).stem: "avp.ros.nodes" for file in files("avp/ros/nodes/[a-z]*.py")} | {
    "plan": "avp.ros"
}

setup(
    name="avp",
    version=ElementTree.parse("package.xml").findtext("version"),
    packages=find_packages(include=["avp", "avp.*"]),
    package_data={"avp": ["data/*", "data/config/*", "data/policies/*", "sim/shaders/*"]},
    extras_require={"test": ["pytest"]},  # or `colcon test` would run unittest, and find nothing
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/avp"]),
        ("share/avp", ["package.xml"]),
        *((f"share/avp/{folder}", files(f"{folder}/*")) for folder in ("launch", "config", "models")),
    ],
    entry_points={
        "console_scripts": [f"{name} = {package}.{name}:main" for name, package in modules.items()]
    },
)
