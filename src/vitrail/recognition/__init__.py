"""Finding objects from one picture of each."""
