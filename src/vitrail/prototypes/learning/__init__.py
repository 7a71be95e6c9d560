"""From graphs to prototypes and their costs."""
