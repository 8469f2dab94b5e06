"""The funnel: how far the runs of a procedure get, and why they stop."""
