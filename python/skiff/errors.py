"""One exception for each of Paddle's categories of error. Each is the nearest built-in too."""


class Error(RuntimeError):
    """All that Skiff raises. Its text is that of the C++ exception."""

    category = "Error"

    def __init_subclass__(cls) -> None:
        if Error in cls.__bases__:
            cls.category = cls.__name__

    def __str__(self) -> str:
        return f"({self.category}) {super().__str__()}"


class InvalidArgument(Error, ValueError):
    """A model, an input or an option is wrong."""


class NotFound(Error, LookupError):
    """There is no such file, variable, operator or kernel."""


class FileNotFound(NotFound, FileNotFoundError):
    """The path of a model or a plug-in leads nowhere."""


class OutOfRange(Error, IndexError):
    """An index in the data lies outside its tensor."""


class AlreadyExists(Error):
    """A name is taken."""


class ResourceExhausted(Error, MemoryError):
    """Memory has run out, or a limit has been reached."""


class PreconditionNotMet(Error):
    """The object is not in a state to do this."""


class Unimplemented(Error, NotImplementedError):
    """It is valid for Paddle, but Skiff lacks it."""


class Unavailable(Error):
    """A device, or something else outside Skiff, cannot be used."""


class External(Error):
    """A plug-in or a driver has failed."""


class ExecutionTimeout(Error, TimeoutError):
    """The timeout has passed."""


class Cancelled(Error):
    """Another thread has cancelled the call."""
