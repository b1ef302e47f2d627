# Everyone in one image, under that image's header.
std_msgs/Header header

# The calibration that the keypoints go with.
sensor_msgs/CameraInfo camera_info

Detection[] detections
