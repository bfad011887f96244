"""The ways in which the embedded model cannot start. None of them downloads anything."""

from importlib.util import find_spec

import psutil
import pytest

from bot.llm.embedded import launch
from bot.llm.types import ModelUnavailable

needs_extra = pytest.mark.skipif(not find_spec("xllamacpp"), reason="needs the extra `local`")


async def test_a_missing_file_is_named(connect, tmp_path):
    with pytest.raises(ModelUnavailable, match=r"no file .*absent\.gguf"):
        await connect(MODEL=str(tmp_path / "absent.gguf"))


async def test_a_missing_extra_says_how_to_install_it(connect, monkeypatch):
    monkeypatch.setattr(launch, "find_spec", lambda name: None)
    with pytest.raises(ModelUnavailable, match=r"\[local\] extra"):
        await connect(MODEL="local")


@needs_extra
async def test_a_file_that_is_no_model_leaves_no_log_and_no_process(connect, tmp_path, capfd):
    (tmp_path / "junk.gguf").write_text("junk")
    before = set(psutil.Process().children())
    with pytest.raises(ModelUnavailable, match=r"could not load .*junk\.gguf"):
        await connect(MODEL=str(tmp_path / "junk.gguf"))
    assert capfd.readouterr() == ("", "")
    assert set(psutil.Process().children()) <= before


@needs_extra
async def test_a_download_that_fails_says_what_to_check(connect, tmp_path, monkeypatch):
    for name in ("HF_HOME", "HF_HUB_CACHE", "HF_ASSETS_CACHE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(ModelUnavailable, match="Check the connection"):
        await connect(MODEL="local")
