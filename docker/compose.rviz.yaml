# Adds your X display, for rviz:=true.
services:
  avp:
    environment:
      DISPLAY: ${DISPLAY:?RViz needs a display}
      XAUTHORITY: /run/xauthority
    volumes:
      - /tmp/.X11-unix:/tmp/.X11-unix:ro
      - type: bind
        source: ${XAUTHORITY:-~/.Xauthority}
        target: /run/xauthority
        read_only: true
        bind:
          create_host_path: false
