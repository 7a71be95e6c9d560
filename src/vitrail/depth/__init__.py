"""From colour and depth to one graph per object."""
