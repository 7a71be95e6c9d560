"""Matching a graph to another graph or to a prototype."""
