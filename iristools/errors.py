"""The ways in which work can go wrong without there being a bug."""


class IrisError(Exception):
    """The run cannot go on. The message is one line: the file, the cause and the remedy."""


class OptionError(IrisError):
    """Options that do not go together."""


class UnreadableError(IrisError):
    """One input file cannot be decoded. A run goes on, so that it can name all such files."""


class InputShapeError(IrisError):
    """A network cannot take an input of this shape."""


class UnusableError(Exception):
    """One sample holds no usable iris. That is a result: the message becomes its `reason`."""
