"""The names of the tools that are built in for an agent that has procedures."""

START = "start_procedure"
PROVIDE = "provide"
LEAVE = "leave_procedure"
PROCEDURE_TOOLS = (START, PROVIDE, LEAVE)
