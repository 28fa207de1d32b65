"""The base of every error that a user can cause and mend."""


class OqaError(Exception):
    """Its message is one line that names the cause and the remedy."""
