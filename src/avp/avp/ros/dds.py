"""DDS for a node's process: shared memory that fits images, and loopback unless the user asks for more."""

import atexit
import os
import tempfile

from avp.errors import unknown_name

#: The environment variable that says how far DDS reaches. ROS_AUTOMATIC_DISCOVERY_RANGE cannot serve as the
#: user's wish, because ROS's own set-up script sets it to SUBNET.
NETWORK = "AVP_NETWORK"
NETWORKS = ("loopback", "ros")

# Fast DDS's default segment of 512 kB loses about half of all best-effort images. A segment is resident
# memory of the process that writes to it, so only publishers of images get the large one.
_IMAGE_SEGMENT = 64 * 2**20  # bytes: ten 1080p images
_SMALL_SEGMENT = 2 * 2**20

_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")

# The range LOCALHOST limits whom Fast DDS looks for, but leaves it listening on every interface.
_LOOPBACK_ONLY = "<interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>"
_PROFILE = """<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>{segment}</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
      {interfaces}
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="avp" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>shared_memory</transport_id>
        <transport_id>udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
"""


def configure(publishes_images: bool = False) -> None:
    """Set this process's environment. Call it before `rclpy.init`."""
    network = os.environ.get(NETWORK, "loopback")
    if network not in NETWORKS:
        raise unknown_name(NETWORK, network, NETWORKS)
    if network == "loopback":
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
        for name in (*_PROFILE_VARIABLES, "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
            os.environ.pop(name, None)
    if any(name in os.environ for name in _PROFILE_VARIABLES):
        return
    profile = _PROFILE.format(
        segment=_IMAGE_SEGMENT if publishes_images else _SMALL_SEGMENT,
        interfaces=_LOOPBACK_ONLY if network == "loopback" else "",
    )
    with tempfile.NamedTemporaryFile("w", prefix="avp-dds-", suffix=".xml", delete=False) as file:
        file.write(profile)
    atexit.register(os.unlink, file.name)
    os.environ[_PROFILE_VARIABLES[0]] = file.name
