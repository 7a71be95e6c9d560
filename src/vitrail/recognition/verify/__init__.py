"""From poses to verdicts, on the pixels."""
