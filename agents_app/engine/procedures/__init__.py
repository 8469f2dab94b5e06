"""Procedures: the model talks and collects values, and the runtime makes the calls and takes the branches.

`schema` is the file's shape, and `run` is a conversation's place in one. `flow` decides where a run goes
next, and `orchestrator/procedure_steps.py` carries that out in a turn.
"""
