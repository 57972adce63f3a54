"""The error that users are meant to see."""


class InputError(Exception):
    """A problem with what the user gave. The message names the file, the line where there is one, and the cause."""
