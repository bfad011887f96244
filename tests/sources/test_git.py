import os
import tempfile

import pytest

from bot.sources import git
from bot.sources.git import GitRepository
from tests.sources.standins import Follower, Repository, Site, redirect
from tests.standins import serve

TOKEN = "sample-git-token"


@pytest.fixture
def repository(tmp_path, monkeypatch):
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    repository = Repository(tmp_path / "team")
    repository.commit({"docs/年假.md": "25 days", "docs/old.md": "old", "README.md": "hi"}, "2024-03-01")
    return repository


async def test_a_repository_is_followed_through_changes_and_no_clone_stays(repository, tmp_path, monkeypatch):
    (repository.folder / "docs/link.md").symlink_to("../README.md")
    repository.commit({"docs/--it.md": "VPN", "docs/logo.png": "x", "docs/a.pdf": "version https://git-lfs…"})
    abandoned = tmp_path / "temp/deskhand-git-killed"
    abandoned.mkdir()
    os.utime(abandoned, (0, 0))
    follower = Follower(f"{repository.source}#docs", "https://wiki.test/{path}")
    fetched = await follower.sync()
    assert fetched.pop("a.pdf").key == "unfetched.in_lfs"
    assert fetched == {"年假.md": b"25 days", "old.md": b"old", "--it.md": b"VPN"}
    assert [follower.entries[path].date for path in ("年假.md", "--it.md")] == ["2024-03-01", "2026-01-01"]
    assert follower.entries["old.md"].link == "https://wiki.test/old.md"

    monkeypatch.setattr(git, "DATED_COMMITS", 1)
    repository.commit({"docs/年假.md": "28 days", "docs/old.md": None, "docs/new.md": "old"}, "2026-02-02")
    assert await follower.sync() == {"年假.md": b"28 days", "new.md": b"old"}
    assert "old.md" not in follower.entries
    assert [follower.entries[path].date for path in ("年假.md", "--it.md")] == ["2026-02-02", ""]
    assert "no folder `doc`" in await Follower(f"{repository.source}#doc").failure()
    assert "nothing was found" in await Follower(f"{repository.source}-other").failure()
    assert not list((tmp_path / "temp").iterdir())


async def test_the_token_goes_only_to_the_origin_that_asks_and_is_saved_nowhere(
    repository, tmp_path, monkeypatch
):
    (tmp_path / "config").write_text(f"[credential]\nhelper = store --file {tmp_path}/saved\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    moved = Site()
    async with serve(repository.app()) as url, serve(moved.app()) as other:
        follower = Follower(f"git+{url}/team.git", git_token=TOKEN)
        assert len(await follower.sync()) == 3 and not repository.passwords
        repository.requests.clear()
        assert await follower.sync() == {} and len(repository.requests) == 2  # `ls-remote` alone

        repository.token = TOKEN
        moved.pages["/team.git/info/refs"] = redirect(f"{url}/team.git/info/refs?service=git-upload-pack")
        assert "access was refused" in await Follower(f"git+{other}/team.git", git_token=TOKEN).failure()
        assert not repository.passwords

        assert len(await Follower(f"git+{url}/team.git", git_token=TOKEN).sync()) == 3
        failure = await Follower(f"git+{url.replace('//', '//ada:hunter2@')}/team.git").failure()
        assert "access was refused" in failure and "hunter2" not in failure
    assert set(repository.passwords) == {TOKEN, "hunter2"} and not (tmp_path / "saved").exists()


@pytest.mark.parametrize(
    ("url", "link"),
    [
        ("https://a:b@github.com/team/hr.git", "https://github.com/team/hr/blob/main/docs/a%20b.md"),
        ("git@gitlab.test:team/sub/hr.git", "https://gitlab.test/team/sub/hr/-/blob/main/docs/a%20b.md"),
        ("ssh://git@gitea.test:2222/team/hr", "https://gitea.test/team/hr/src/branch/main/docs/a%20b.md"),
        ("https://github.com/team/hr.wiki.git", "https://github.com/team/hr/wiki/a%20b"),
        ("https://git.test/team/hr.git", ""),
    ],
)
def test_a_file_links_to_its_page_on_a_known_host(url, link):
    assert GitRepository(f"{url}#docs", "", "")._link_of("a b.md", "main") == link
