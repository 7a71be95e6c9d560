"""What users would run instead of vitrail."""
