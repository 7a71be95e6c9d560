"""What makes the recogniser's weights. Run `python -m training --help`, and see docs/training.md."""
