"""The search index. It needs numpy, so nothing imports it until a release has articles."""
