"""Errors whose message is meant for the user: it names the cause and the way out."""


class FsrsError(Exception):
    """Base of every error that the app and the command line show as a plain message."""


class ImageryError(FsrsError):
    """A file, folder or table that can't be used as given."""


class LimitError(ImageryError):
    """Input past a documented limit."""


class ModelError(FsrsError):
    """A method, backbone, model or checkpoint that can't be used as asked."""


class DownloadError(ModelError):
    """Weights that are neither cached nor within reach."""


class NoTextEncoder(ModelError):
    """A method that reads class names, on a machine that can't get the network for it."""


class Cancelled(FsrsError):
    """The user stopped the work."""


def plain_message(error: FsrsError | OSError) -> str:
    """What to tell the user of an error of ours, or of the operating system's."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}{f': {error.filename}' if error.filename else ''}."
    return str(error)
