"""Video files, through the FFmpeg that OpenCV carries."""
