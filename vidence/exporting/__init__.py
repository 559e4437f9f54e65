"""Evidence in forms to share: transcripts, clips, slides, reports and bundles."""
