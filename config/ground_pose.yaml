# Every parameter that a file can set in ground_pose, at its default. Copy it, uncomment what you change, then:
#   ros2 launch avp ground_pose.launch.py params_file:=my.yaml
# A launch argument wins over the file. Written by `python -m avp.ros.templates config`.

/ground1/ground_robot:
  ros__parameters:
    ## xmin, ymin, xmax, ymax in metres, in map_frame. Only the simulator has a default.
    # fence: []
    ## Boxes to stay out of: six numbers for each, in the fence's order.
    # obstacles: []
    ## Metres kept, horizontally, from people and their predicted paths.
    # clearance: 1.5
    ## Metres kept, horizontally, from the other robots.
    # separation: 1.0
    ## The limit in m/s. Nav2's own must be no higher.
    # speed: 0.5
    ## The limit in rad/s, except under Nav2.
    # turn_rate: 1.0
    ## Metres from the base's centre of rotation to its furthest corner.
    # radius: 0.25
    ## How a policy gets around people. tack zigzags and keeps them in view, which needs a camera that looks
    ## ahead and a scan that covers the rear. hop looks away while it drives, and is what Nav2 gets.
    # legs: "tack"
    ## The fixed frame. With no localisation give the odometry's, such as odom; map is then tied to it.
    # map_frame: "map"
    ## The base's commands, with robot:=cmd_vel.
    # cmd_vel_topic: "/cmd_vel"
    ## Their type. Jazzy's diff_drive_controller takes TwistStamped.
    # cmd_vel_type: "Twist"
    ## nav_msgs/Odometry. Its child frame is the base's.
    # odom_topic: "/odom"
    ## sensor_msgs/LaserScan, with the robot's own body filtered out.
    # scan_topic: "/scan"
    ## Nav2's NavigateToPose, with robot:=nav2.
    # nav2_action: "/navigate_to_pose"
    ## Seconds from the first start, then stop and exit. 0 drives until told.
    # duration: 0.0
    ## States that the base is in a simulator of your own, such as Gazebo, which allows use_sim_time.
    # simulated_base: false

/ground_simulator:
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
    ## Radians by which the camera, which is 1 m up, looks down.
    # camera_pitch: 0.0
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
    # floor_offset: 0.0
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
