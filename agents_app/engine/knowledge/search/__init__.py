"""The search index. Its modules that need numpy are not imported until a release has articles."""
