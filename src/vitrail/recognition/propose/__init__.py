"""From a scene to poses that are worth verifying."""
