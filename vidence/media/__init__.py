"""Sound and pictures out of media files, on the source's own clock."""
