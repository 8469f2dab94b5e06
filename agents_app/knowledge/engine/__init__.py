"""The logic of the Knowledge screen that needs no Django."""
