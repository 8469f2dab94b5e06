"""The ways in which defining or calling a tool can fail."""


class ToolDefinitionError(TypeError, ValueError):
    """A tool cannot be registered as it is defined."""


class ToolContractError(Exception):
    """The call was wrong and nothing was done. The message goes to the model, which may try again."""


class ToolFailure(Exception):
    """The tool failed, so a person takes over. The message holds none of the tool's own text."""

    def __init__(self, message: str, *, outcome_unknown: bool = False) -> None:
        super().__init__(message)
        self.outcome_unknown = outcome_unknown


class ToolNotStarted(ToolFailure):
    """No thread became free in time, so the tool was never called."""


class WrongResultShape(Exception):
    """A result does not match the tool's result schema. The message names fields, and quotes no value."""
