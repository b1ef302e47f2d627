# Every parameter that a file can set in train, at its default. Copy it, uncomment what you change, then:
#   ros2 launch avp train.launch.py params_file:=my.yaml
# A launch argument wins over the file. Written by `python -m avp.ros.templates config`.

/trainer:
  ros__parameters:
    ## Where every goal trains. cpu leaves the GPU to a flight's networks.
    # device: "auto"
    ## 19 trains only on the processor time that others leave over. 0 takes an equal share.
    # nice: 19
    ## scout, scout_flight, actor or pose_drl starts a goal at once, and exits at its end. Empty waits.
    # method: ""
    ## That goal's recordings, bags or prepared folders.
    # data: []
    ## Its folder, for the policy, the card, the checkpoint and the curves.
    # output: ""
    ## A policy that it fine-tunes, by name or as a file.
    # start_from: ""
    ## Its seed.
    # seed: 0
    ## Its training steps. 0 takes the method's own number.
    # steps: 0
    ## Its method's own settings, each as name=value.
    # settings: []
