"""Following objects through video: a full search now and then, and alignment in every frame."""
