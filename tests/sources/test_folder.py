import os

import pytest

from bot.sources import base
from bot.sources.base import EntryGone
from bot.text import limits
from tests.sources.standins import Follower, write


async def test_a_folder_lists_its_documents_and_only_a_changed_one_is_read_again(tmp_path):
    skipped = ["logo.png", "plan.gdoc", "site.css", ".git/a.md", "~$a.docx", "__MACOSX/a.md"]
    write(tmp_path, {"hr/年假 #1.md": "25 days", "it.txt": "VPN"} | dict.fromkeys(skipped, "x"))
    os.utime(tmp_path / "it.txt", (1e9, 1e9))
    follower = Follower(str(tmp_path), "https://wiki.test/{path}?web=1")
    assert await follower.sync() == {"it.txt": b"VPN", "hr/年假 #1.md": b"25 days"}
    assert follower.entries["hr/年假 #1.md"].link == "https://wiki.test/hr/%E5%B9%B4%E5%81%87%20%231.md?web=1"
    assert follower.entries["it.txt"].date == "2001-09-09"
    assert await follower.sync() == {}
    write(tmp_path, {"hr/年假 #1.md": "28 days now", "it.txt": None})
    assert await follower.sync() == {"hr/年假 #1.md": b"28 days now"} and len(follower.entries) == 1


async def test_a_file_that_cannot_be_had_says_why(tmp_path, monkeypatch):
    write(tmp_path, {"secret.md": "pay", "docs/big.md": "x" * (2**20 + 1), "docs/gone.md": "x"})
    (tmp_path / "docs/out.md").symlink_to(tmp_path / "secret.md")
    (tmp_path / "docs/broken.md").symlink_to(tmp_path / "nowhere")
    monkeypatch.setattr(limits, "MAX_MEGABYTES", 1)
    follower = Follower(str(tmp_path / "docs"))
    fetched = await follower.sync()
    assert fetched["out.md"].key == fetched["broken.md"].key == "unreadable.not_a_file"
    assert fetched["big.md"].key == "unreadable.too_large"
    write(tmp_path, {"docs/gone.md": None})
    with pytest.raises(EntryGone):
        await follower.source().fetch(follower.entries["gone.md"])


async def test_a_missing_an_empty_and_an_oversized_folder_are_no_listing(tmp_path, monkeypatch):
    assert "Cannot read the folder" in await Follower(str(tmp_path / "missing")).failure()
    follower = Follower(str(tmp_path))
    assert "no document" in await follower.failure()
    write(tmp_path, {"a.md": "a", "b.md": "b"})
    monkeypatch.setattr(base, "MAX_TOTAL_MEGABYTES", 0)
    assert "larger than 0 MB" in await follower.failure()
    monkeypatch.setattr(base, "MAX_ENTRIES", 1)
    assert "more than 1 pages" in await follower.failure()
