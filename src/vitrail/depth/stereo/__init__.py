"""From a stereo pair to disparity."""
