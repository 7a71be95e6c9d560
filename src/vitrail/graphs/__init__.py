"""Attributed graphs as arrays, and relaxation labelling."""
