"""The work of each command on one input, and where its results go."""
