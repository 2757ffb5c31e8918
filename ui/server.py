"""Start the app."""

import gc
import os
import socket
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from fsrs_core.errors import FsrsError

from .launch import Launch

if TYPE_CHECKING:
    import uvicorn

DEFAULT_PORT = 7860
_PORTS_TRIED = 20


def serve(
    host: str = "127.0.0.1",
    port: int | None = None,
    *,
    password: str | None = None,
    data_root: Path | None = None,
    backbone: str | None = None,
    open_browser: bool = False,
) -> None:
    """Serve the app until interrupted.

    Args:
        port: by default the first free one from 7860; 0 lets the system choose.
        password: needed for any host but loopback; by default `FSRS_PASSWORD`.
        data_root: the only folder under which the page may name files on the server.
        backbone: what new projects start with.
    """
    launch = Launch(host, password or os.environ.get("FSRS_PASSWORD"), data_root, backbone)
    listener = _listen(host, port)
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    server = _build_server(launch)
    shown_host = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    address = f"http://{shown_host}:{listener.getsockname()[1]}"
    print(f"FSRS Workbench is running at {address} (Ctrl+C stops it)", flush=True)
    if open_browser:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    with suppress(KeyboardInterrupt):
        server.run([listener])


def _build_server(launch: Launch) -> "uvicorn.Server":
    # What imports make lives for ever, so looking through it for garbage only slows the start.
    gc.disable()
    import uvicorn

    from .application import create_application

    config = uvicorn.Config(
        create_application(launch), log_level="warning", timeout_graceful_shutdown=1
    )
    gc.freeze()
    gc.enable()
    return uvicorn.Server(config)


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in range(DEFAULT_PORT, DEFAULT_PORT + _PORTS_TRIED) if port is None else [port]:
        try:
            return socket.create_server((host, candidate), family=family)
        except (OSError, OverflowError) as error:
            cause = error
    raise FsrsError(f"Can't serve on {host}:{candidate}: {cause}. Try another --port or --host.")
