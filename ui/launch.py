"""What the operator chose when starting the server."""

import ipaddress
import os
from dataclasses import dataclass
from pathlib import Path

from fsrs_core.errors import FsrsError


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class Launch:
    """Where the server listens, and what it lets its users do.

    Attributes:
        data_root: the only folder under which the page may name files on the server.
        backbone: what new projects start with, where not the default.
    """

    host: str = "127.0.0.1"
    password: str | None = None
    data_root: Path | None = None
    backbone: str | None = None

    def __post_init__(self) -> None:
        if not is_loopback(self.host) and not self.password:
            raise FsrsError(
                f"Serving on {self.host} lets other machines in, so it needs a password. "
                "Set FSRS_PASSWORD, or leave --host out to serve this machine alone."
            )
        if self.data_root and not self.data_root.is_dir():
            raise FsrsError(f"There is no folder at {self.data_root}. Check --data-root.")

    @property
    def private(self) -> bool:
        """Whether the only user is the one at this machine. A password says that there are more."""
        return not self.password

    def server_path(self, typed: str) -> Path:
        """The file or folder that a user typed, if it exists and they may read it."""
        path = Path(typed.strip().strip('"'))
        if self.data_root:
            root = self.data_root.resolve()
            path = (root / path).resolve()
            if not path.is_relative_to(root):
                raise FsrsError(f"This server reads only what lies under {root}.")
        elif self.private:
            path = Path(os.path.expanduser(path)).resolve()  # noqa: PTH111
        else:
            raise FsrsError(
                "This server doesn't read its own files. Upload yours, or ask its operator to "
                "start it with --data-root."
            )
        if not typed.strip() or not path.exists():
            raise FsrsError(f"There is nothing at '{typed.strip()}'. Check the path.")
        return path
