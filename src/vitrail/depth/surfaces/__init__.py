"""From depth to flat facets, and how they meet."""
