"""Brand positioning: the perceptual map and the client's deck."""
