"""The work behind the commands, and what they share."""
