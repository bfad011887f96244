import json

import pytest
from aiohttp import web

from bot.sources import rclone
from bot.sources.base import FetchFailed
from tests.sources.standins import Follower, Site, needs_rclone, page, rclone_server, remote, write
from tests.standins import serve


def use(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


@needs_rclone
@pytest.mark.parametrize(("kind", "wrong"), [("webdav", "nothing was found"), ("s3", "no document")])
async def test_a_drive_is_followed_through_changes(tmp_path, monkeypatch, kind, wrong):
    folder, odd = tmp_path / "bucket/hr", "sub/ 年假 #[1]?.md"
    write(folder, {odd: "25 days", "old.md": "old", "logo.png": "x", "plan.gdoc": "{}"})
    async with rclone_server(kind, tmp_path) as variables:
        use(monkeypatch, variables)
        follower = Follower("rclone:team:bucket/hr", "https://drive.test/{path}")
        assert await follower.sync() == {odd: b"25 days", "old.md": b"old"}
        old = follower.entries["old.md"]
        assert old.link == "https://drive.test/old.md"
        write(folder, {"old.md": None, "new.md": "new"})
        assert await follower.sync() == {"new.md": b"new"} and set(follower.entries) == {odd, "new.md"}
        with pytest.raises(FetchFailed):
            await follower.source().fetch(old)
        assert wrong in await Follower("rclone:team:bucket/h").failure()


@needs_rclone
async def test_a_failing_subfolder_and_a_sign_in_page_are_no_listing(monkeypatch):
    def item(path, kind=""):
        facts = f"<prop><resourcetype>{kind}</resourcetype></prop><status>HTTP/1.1 200 OK</status>"
        return f"<response><href>{path}</href><propstat>{facts}</propstat></response>"

    items = item("/", "<collection/>") + item("/a.md") + item("/sub/", "<collection/>")
    listing = f'<multistatus xmlns="DAV:">{items}</multistatus>'
    drive = Site({"/": lambda request: web.Response(status=207, text=listing), "/sub/": 403})
    async with serve(drive.app()) as url:
        use(monkeypatch, remote("webdav", url))
        assert "access was refused" in await Follower("rclone:team:").failure()
        drive.pages["/"] = page("Sign in")
        assert "wants a sign-in" in await Follower("rclone:team:").failure()
        assert "no remote of that name" in await Follower("rclone:other:").failure()


async def test_on_google_drive_a_file_links_by_its_id_and_namesakes_are_not_read(monkeypatch):
    async def run(command, data=b""):
        files = [
            {"Path": path, "Size": -1, "ModTime": "2026-05-04T10:00:00.000Z", "ID": f"id{number}"}
            for number, path in enumerate(["Leave.docx", "Twin.docx", "Twin.docx"])
        ]
        return {"lsjson": json.dumps(files), "listremotes": "team: drive\n", "cat": "text"}[
            command[1]
        ].encode()

    monkeypatch.setattr(rclone, "run", run)
    follower = Follower("rclone:team:HR")
    fetched = await follower.sync()
    assert fetched["Leave.docx"] == b"text" and fetched["Twin.docx"].key == "unfetched.namesakes"
    leave = follower.entries["Leave.docx"]
    assert (leave.link, leave.date) == ("https://drive.google.com/open?id=id0", "2026-05-04")
