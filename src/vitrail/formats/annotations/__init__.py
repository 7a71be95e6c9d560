"""Photos with labelled objects, as labelling tools and trainers keep them."""
