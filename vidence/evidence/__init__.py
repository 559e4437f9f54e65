"""Records, tracks, manifests and stored frames: the truth on disk."""
