"""The one error that blames the user's input."""


class InputError(ValueError):
    """The input is at fault. The message names the cause and, where there is one, the fix."""
