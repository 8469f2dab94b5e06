"""The form with which a procedure is edited in a change, one step at a time."""
