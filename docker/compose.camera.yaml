# Adds one camera device, under the name that it has on the host.
services:
  avp:
    devices: ["${AVP_CAMERA:-/dev/video0}"]
    group_add: ["${AVP_CAMERA_GROUP:-44}"] # video, on Debian and Ubuntu
