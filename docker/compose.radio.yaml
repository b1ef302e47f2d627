# Adds USB, for a Crazyradio. The host needs the udev rule in docs/install.md.
services:
  avp:
    # The whole bus, because a radio gets a new number each time it is plugged in.
    volumes:
      - /dev/bus/usb:/dev/bus/usb
    device_cgroup_rules: ["c 189:* rw"] # 189 is USB's major number
    group_add: ["${AVP_RADIO_GROUP:-46}"] # plugdev, on Debian and Ubuntu
