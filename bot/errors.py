"""The failures that whoever runs the bot can mend, and the exit statuses of the terminal's commands."""

FAILED, MISUSED = 1, 2


class OperatorError(Exception):
    """A failure whose text tells the operator what to do. It ends a command, or fails one of its checks."""

    status = FAILED
