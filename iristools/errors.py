"""The two ways in which work can go wrong without there being a bug."""


class IrisError(Exception):
    """The run cannot go on. The message is one line: the file, the cause and the remedy."""


class UnusableError(Exception):
    """One sample holds no usable iris. That is a result: the message becomes its `reason`."""
