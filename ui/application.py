"""The Gradio page and the views' routes as one web application."""

import gradio as gr
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Receive, Scope, Send

from fsrs_core.errors import FsrsError
from fsrs_core.project import create_project, list_projects
from fsrs_core.project.jobs import explain_failure
from fsrs_core.project.library import sweep

from . import page, status, uploads
from .guard import Guard
from .launch import Launch


def create_application(launch: Launch) -> FastAPI:
    sweep()
    app = FastAPI(openapi_url=None)
    app.add_middleware(_IntoProject, launch=launch)
    if launch.private:
        app.add_middleware(_uncompressed)
    app.add_middleware(Guard, launch=launch)
    for failure in (FsrsError, OSError, Exception):
        app.add_exception_handler(failure, _plain_error)
    app.include_router(status.router, prefix="/api")
    app.include_router(uploads.router, prefix="/api")
    for name, view in page.views().items():
        app.include_router(view.router, prefix=f"/api/{name}")
    app.include_router(page.router, prefix="/ui")
    app.mount("/ui", _FreshFiles(directory=page.STATIC))
    return gr.mount_gradio_app(
        app,
        page.build_page(),
        "/",
        theme=page.theme(),
        head=page.HEAD,
        favicon_path=str(page.STATIC / "shell" / "logo.svg"),
        footer_links=[],
        run_history=False,
        enable_monitoring=False,
        ssr_mode=False,
        mcp_server=False,
    )


def _plain_error(request: Request, error: Exception) -> Response:
    return JSONResponse({"error": explain_failure(error)}, 400)


def _uncompressed(app: ASGIApp) -> ASGIApp:
    """Gradio packs its scripts anew for each request, which on one machine only costs time."""

    async def call(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            del MutableHeaders(scope=scope)["accept-encoding"]
        await app(scope, receive, send)

    return call


class _FreshFiles(StaticFiles):
    """Has the browser check its copy each time, so that an upgrade never mixes old and new."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        return response


class _IntoProject:
    """Sends a visit that names no project on to the latest one, made if need be."""

    def __init__(self, app: ASGIApp, launch: Launch) -> None:
        self.app = app
        self.launch = launch

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        handler = self.app
        if scope["type"] == "http" and scope["path"] == "/":
            request = Request(scope)
            usable = [listing.id for listing in list_projects() if not listing.problem]
            if request.query_params.get("project") not in usable:
                latest = usable[0] if usable else create_project(backbone=self.launch.backbone).id
                handler = RedirectResponse(
                    f"/?{request.url.include_query_params(project=latest).query}"
                )
        await handler(scope, receive, send)
