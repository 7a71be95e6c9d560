"""Frames with depth, from folders, stereo video and ROS bags."""
