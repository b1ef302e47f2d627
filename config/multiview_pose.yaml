# Every parameter that a file can set in multiview_pose, at its default. Copy it, uncomment what you change, then:
#   ros2 launch avp multiview_pose.launch.py params_file:=my.yaml
# A launch argument wins over the file. Written by `python -m avp.ros.templates config`.

/replay:
  ros__parameters:
    ## The rig's calibration, where the recording holds none.
    # calibration: ""
    ## The calibration's unit: m, cm, mm, or the metres in it. Empty lets the people in view settle it.
    # units: ""
    ## The calibration's up, such as +z, -y or 0,-0.9,-0.4. Empty lets the people in view settle it.
    # up: ""
    ## The names of the cameras to use. Empty uses all.
    # cameras: []
    ## Use every Nth frame.
    # every: 1
    ## Frames a second, where the recording has no stamps. 0 assumes the usual rate of its format.
    # fps: 0.0
    ## The fastest that it plays, as a multiple of real time. 0 sets no limit.
    # pace: 1.0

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

/rig_policy:
  ros__parameters:
    ## scout, greedy, actor, pose_drl, random, max_azim, or a policy file. It may be set while running. By
    ## default scout with auto or over 8 cameras, and else greedy.
    # policy: ""
    ## Of the policy's random choices.
    # seed: 0

/viewer:
  ros__parameters:
    ## On 127.0.0.1. If it is taken, the next free one is used.
    # port: 8080
