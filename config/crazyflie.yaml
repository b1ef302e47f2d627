# An example for a real Crazyflie. Copy it, and fill in the two lines that only you can measure: the launch
# refuses to start without them. Then:
#   ros2 launch avp drone_pose.launch.py robot:=crazyflie params_file:=my_crazyflie.yaml
#   ros2 service call /drone1/takeoff std_srvs/srv/Trigger
# drone_pose.yaml describes every parameter, and docs/flying.md has a checklist for the first flight.

/drone1/robot:
  ros__parameters:
    uri: radio://0/80/2M/E7E7E7E7E7
    ## The box to fly in, clear of walls and furniture: xmin, ymin, zmin, xmax, ymax, zmax in metres, in the
    ## frame of your positioning system.
    # fence: [-2.5, -2.5, 0.5, 2.5, 2.5, 2.0]
    ## Slow, for a first flight.
    speed: 0.3
    ## With motion capture in place of a positioning deck: the topic of this drone's PoseStamped.
    # external_pose: /mocap/drone1/pose

/drone1/camera:
  ros__parameters:
    ## A video receiver on USB. A URL works too, or aideck://192.168.4.1.
    source: /dev/video0
    ## From camera_calibration, for this camera. A relative path starts where you launch from.
    calibration: my_camera.yaml
    ## Where the camera is on the drone (x forward, y left, z up): x, y, z in metres, roll, pitch, yaw in
    ## radians. This one is 3 cm ahead and looks 10 degrees down.
    # mount: [0.03, 0.0, 0.0, 0.0, 0.175, 0.0]
    ## Seconds from the exposure to the image's arrival. To measure it, film a clock on this computer's screen.
    delay: 0.1
