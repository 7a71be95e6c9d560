"""Function-described graphs: matching, synthesis and classification."""
