"""From colour and depth to objects."""
