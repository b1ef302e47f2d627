# avp on the CPU, with no screen and no device. Each other file here adds one: see docs/docker.md.
#   docker compose -f docker/compose.yaml run --rm avp avp demo
name: avp

services:
  avp:
    image: avp:cpu
    pull_policy: never # it is in no registry
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: cpu
    command: [avp, launch, drone_pose, "viewer:=true"] # the simulated drone
    user: ${AVP_USER:-1000:1000}
    # The host's loopback, so no port is published, and a graph here and one on the host cannot claim
    # the same ROS domain. Fast DDS then takes both for one machine, and needs them to share /dev/shm.
    network_mode: host
    ipc: host
    environment:
      ROS_DOMAIN_ID: ${ROS_DOMAIN_ID:-0}
    volumes:
      - type: bind
        source: ${AVP_FOLDER:-${PWD}}
        target: /data
        bind:
          create_host_path: false
      - home:/home/avp
    init: true
    stop_grace_period: 40s # a launcher gives its drones 25 s to land
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  home:
