"""The one exception that all of the project's packages raise for bad input."""


class InputError(ValueError):
    """Input that cannot be used. The message is one line: the file, the line if known, the cause and the remedy."""
