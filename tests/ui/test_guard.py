"""What the server refuses. Each request goes to an application in this process."""

import json
import signal
import socket
import sys
import tempfile

import pytest
from fastapi.testclient import TestClient

from benchmarks.driver import Server
from fsrs_core.errors import FsrsError
from fsrs_core.project import create_project
from ui.application import create_application
from ui.forms import allowed_backbone
from ui.launch import Launch
from ui.server import serve
from ui.shell import JOBS

PASSWORD = "pässword: long"


@pytest.fixture(scope="module")
def local():
    return TestClient(create_application(Launch()), "http://127.0.0.1:7860")


@pytest.fixture(scope="module")
def shared(support_dir):
    launch = Launch("0.0.0.0", PASSWORD, data_root=support_dir)
    return TestClient(create_application(launch), "http://workbench.test")


@pytest.fixture
def project():
    return create_project()


def test_another_host_needs_a_password():
    with pytest.raises(FsrsError, match="needs a password"):
        Launch("0.0.0.0")


def test_a_taken_port_is_a_plain_error(monkeypatch):
    monkeypatch.delenv("FSRS_PASSWORD", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(FsrsError, match="--port"):
        serve(port=taken.getsockname()[1])


@pytest.mark.parametrize("path", ["/", "/config", "/api/projects/list", "/ui/shell/api.js"])
def test_every_route_asks_for_the_password(shared, path):
    assert shared.get(path).status_code == 401
    assert shared.get(path, auth=("me", "wrong")).status_code == 401
    assert shared.get(path, headers={"Authorization": "Basic %"}).status_code == 401
    assert shared.get(path, auth=("me", PASSWORD)).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [{"Host": "other.test"}, {"Origin": "http://other.test"}, {"Sec-Fetch-Site": "cross-site"}],
)
def test_other_sites_cannot_use_a_local_server(local, project, headers):
    address = f"/api/projects/rename?project={project.id}"
    assert local.post(address, json={"name": "x"}, headers=headers).status_code == 403
    assert project.name != "x"
    assert local.post(address, json={"name": "x"}).status_code == 200


def test_no_file_is_served_by_its_path(local, project):
    database = project.folder / "project.sqlite"
    for path in (f"/gradio_api/file={database}", "/gradio_api/file=app.py", "/ui/%2e%2e/guard.py"):
        assert local.get(path).status_code == 404
    assert local.post("/gradio_api/upload", files={"files": b"x"}).status_code == 404
    assert local.get("/api/status", params={"project": "../projects"}).status_code == 400


def test_an_upload_stays_in_its_folder(local, project):
    names = ["../../../escaped.png", "/escaped.png", "fine.png"]
    local.post(
        f"/api/uploads/abc?project={project.id}",
        data={"names": json.dumps(names)},
        files=[("files", ("file", b"x"))] * 3,
    )
    folder = project.folder / ".uploads" / "abc"
    assert (folder / "fine.png").exists()
    assert all(folder in path.parents for path in project.folder.parent.rglob("escaped.png"))


def test_a_download_is_prepared_beside_the_projects_and_then_deleted(local, project, monkeypatch):
    # The system's temporary folder is often held in memory, and a project may be larger.
    monkeypatch.setattr(tempfile, "tempdir", str(project.folder / "no room"))
    assert local.get(f"/api/projects/export?project={project.id}").content[:2] == b"PK"
    assert not list(project.folder.parent.rglob("download*"))


def test_an_upload_past_the_limit_is_refused_unread(local, project):
    headers = {"Content-Length": str(2**50)}
    answer = local.post(f"/api/uploads/abc?project={project.id}", content=b"x", headers=headers)
    assert "GB at most" in answer.json()["error"]


def test_a_shared_server_reads_only_under_its_data_root(shared, project, query_dir):
    def add(path):
        body = {"role": "query", "path": path}
        shared.post(f"/api/chips/add?project={project.id}", json=body, auth=("me", PASSWORD))
        job = JOBS.of(project.id)[-1]
        assert job.finished.wait(60)
        return job.message

    for outside in (str(query_dir), f"../{query_dir.name}"):
        assert "reads only what lies under" in add(outside)
    assert "nothing at 'missing'" in add("missing")
    assert (add("sand"), len(project.chips())) == ("", 4)


def test_a_shared_server_without_a_data_root_reads_no_paths(support_dir):
    launch = Launch("0.0.0.0", PASSWORD)
    for attempt in (launch.server_path, lambda path: allowed_backbone(path, launch)):
        with pytest.raises(FsrsError, match="--data-root"):
            attempt(str(support_dir))


def test_the_page_turns_analytics_off_and_forbids_other_hosts(local):
    assert local.get("/config").json()["analytics_enabled"] is False
    assert local.get("/").headers["content-security-policy"].startswith("default-src 'self' ")


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
def test_ctrl_c_stops_the_server_quietly(tmp_path, capfd):
    with Server(tmp_path) as server:
        server.new_project()
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(60) == 0
    assert capfd.readouterr().err == ""
