"""From pixels to the nodes of a graph, for models and scenes alike."""
