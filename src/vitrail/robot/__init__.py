"""What a robot needs above depth and prototypes: recordings, and objects that it is taught."""
