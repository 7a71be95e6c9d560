"""Drawn objects, their siblings, and scenes with exact truth."""
