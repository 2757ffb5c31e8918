"""Who may talk to the server, and about what."""

import base64
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .launch import Launch, is_loopback

# Gradio has many more routes, among them ones that serve, take and fetch files. None is needed.
_PAGES = {"/", "/config", "/theme.css", "/manifest.json", "/favicon.ico"}
_FOLDERS = (
    *("/api/", "/ui/", "/assets/", "/static/", "/svelte/"),
    *("/gradio_api/queue/", "/gradio_api/run/", "/gradio_api/heartbeat/", "/gradio_api/info"),
)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """ASGI middleware that stands before every route, Gradio's included."""

    def __init__(self, app: ASGIApp, launch: Launch) -> None:
        self.app = app
        self.launch = launch

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = HTTPConnection(scope)
        request.state.launch = self.launch
        return await (self._refusal(request) or self.app)(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        # A web page can point a name of its own at 127.0.0.1, but can't hide that name.
        if self.launch.private and not is_loopback(request.url.hostname or ""):
            return PlainTextResponse("Open this app as localhost or 127.0.0.1.", 403)
        if _from_another_site(request):
            return PlainTextResponse("Other sites may not use this app.", 403)
        if self.launch.password and not _knows(self.launch.password, request):
            challenge = {"WWW-Authenticate": 'Basic realm="FSRS Workbench", charset="UTF-8"'}
            return PlainTextResponse("Sign in with any name and the password.", 401, challenge)
        path = request.scope["path"]
        if path not in _PAGES and not path.startswith(_FOLDERS):
            return PlainTextResponse("Not found.", 404)
        return None


def _from_another_site(request: HTTPConnection) -> bool:
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none") and request.scope["path"] != "/"
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")


def _knows(password: str, request: HTTPConnection) -> bool:
    try:
        credentials = base64.b64decode(request.headers.get("authorization", "").partition(" ")[2])
    except ValueError:
        return False
    return secrets.compare_digest(credentials.partition(b":")[2], password.encode())
