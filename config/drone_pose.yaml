# Every parameter that a file can set in drone_pose, at its default. Copy it, uncomment what you change, then:
#   ros2 launch avp drone_pose.launch.py params_file:=my.yaml
# A launch argument wins over the file. Written by `python -m avp.ros.templates config`.

/drone1/robot:
  ros__parameters:
    ## xmin, ymin, zmin, xmax, ymax, zmax in metres, in the frame map. Only the simulator has a default.
    # fence: []
    ## Boxes to stay out of: six numbers for each, in the fence's order.
    # obstacles: []
    ## Metres kept, horizontally, from people and their predicted paths.
    # clearance: 1.5
    ## Metres kept, horizontally, from the other robots.
    # separation: 1.0
    ## The limit in m/s. A Crazyflie's is at most 1.
    # speed: 1.0
    ## cflib's address of the drone, such as radio://0/80/2M/E7E7E7E7E7.
    # uri: ""
    ## The z in metres at which take-off ends, or the nearest one inside the fence.
    # takeoff_height: 1.5
    ## Seconds of flight from the end of take-off, then land and exit. 0 flies until told.
    # duration: 0.0
    ## Publish the pose of a drone that you carry. Nothing can start its motors, and it needs no fence.
    # handheld: false
    ## A PoseStamped topic from motion capture, in the frame map, for a drone with no positioning deck.
    # external_pose: ""

/drone1/camera:
  ros__parameters:
    ## A device (0, /dev/video0), a video file, a stream's URL, or aideck://HOST[:PORT].
    # source: ""
    ## This camera's camera_info YAML file, as camera_calibration writes it. There is no default.
    # calibration: ""
    ## x, y, z in metres and roll, pitch, yaw in radians, in parent_frame. All zeros looks along x, upright; a
    ## positive pitch looks down. There is no default.
    # mount: []
    ## What the camera is fixed to: map for a fixed one. By default <namespace>/base_link.
    # parent_frame: ""
    ## Seconds from the exposure until the image arrives. It is taken off each stamp. For an AI-deck it ends
    ## at the image's first packet, and 0 takes 0.05.
    # delay: 0.0
    ## Whether an AI-deck has the colour sensor. Its stream does not tell.
    # bayer: false

/simulator:
  ros__parameters:
    ## How many people are in the room, from 0 to 10. A BVH file always holds one.
    # people: 2
    ## still, builtin, or the path of a BVH file.
    # motion: "builtin"
    ## Settles how the people look and move, and the noise in each robot's pose estimate.
    # seed: 0
    ## Pixels.
    # width: 640
    ## Pixels.
    # height: 480
    ## Radians from the image's left edge to its right.
    # field_of_view: 1.4
    ## Radians by which a robot's camera looks down.
    # camera_pitch: 0.175
    ## Images a second.
    # frame_rate: 15.0
    ## The sensor noise's standard deviation, in grey levels.
    # image_noise: 2.0

/pose_estimator:
  ros__parameters:
    ## compressed reads image_raw/compressed.
    # transport: "raw"
    ## The keypoint network: a name from `avp models`, or an RTMPose or RTMO file.
    # model: "full"
    ## A YOLOX file, in place of the built-in person detector.
    # detector: ""
    ## auto, tensorrt, cuda, torch or cpu. One that is named and cannot load is an error.
    # device: "auto"
    ## Crops worked on at once, on the CPU. 0 takes one for each core.
    # threads: 0

/reconstruction:
  ros__parameters:
    ## The error in metres, along each axis, of a camera that moves in tf. A static one is taken as exact.
    # position_sigma: 0.02
    ## The same in radians, about each axis.
    # angle_sigma: 0.01745
    ## Seconds that a view waits for tf to reach its stamp, before it is dropped.
    # pose_wait: 0.25
    ## Metres by which the robots' frames are above the floor at the start.
    # floor_offset: 0.015
    ## Most times a second that people go on /tf, as REP-155's frames. 0 publishes none.
    # body_frame_rate: 10.0

/policy:
  ros__parameters:
    ## greedy, orbit, hover, random, max_azim, scout, actor, pose_drl, or a policy file. It may be set while
    ## running.
    # policy: "greedy"
    ## Of the policy's random choices.
    # seed: 0
    ## Seconds between goals. Each replaces the last.
    # period: 0.5

/viewer:
  ros__parameters:
    ## On 127.0.0.1. If it is taken, the next free one is used.
    # port: 8080
