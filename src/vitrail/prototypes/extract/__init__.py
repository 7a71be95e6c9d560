"""From pictures to graphs."""
