<?xml version="1.0"?>
<package format="3">
  <name>avp</name>
  <version>0.1.0</version>
  <description>Active visual perception: robots that move to see people's 3d poses best.</description>
  <!-- A placeholder: no mail reaches a .invalid address. -->
  <maintainer email="placeholder@example.invalid">The avp developers</maintainer>
  <license>Apache-2.0</license>

  <!-- Python libraries are listed in pyproject.toml, at the repository's root. -->
  <exec_depend>action_msgs</exec_depend>
  <exec_depend>avp_interfaces</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>nav2_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
