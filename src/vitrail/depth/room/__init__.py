"""The room: its floor, walls and furniture, and what stands on them."""
