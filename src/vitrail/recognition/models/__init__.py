"""What is worked out from the models before any scene is seen."""
