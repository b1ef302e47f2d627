# Everyone in one image, under that image's header.
std_msgs/Header header

# The calibration that the keypoints go with.
sensor_msgs/CameraInfo camera_info

Detection[] detections

# From a camera that moves: corners of the room. Each keeps its id while the camera follows it.
int64[] corner_ids
float32[] corners  # x and y of each, in pixels
