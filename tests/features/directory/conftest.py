import pytest

from bot.features.directory.store import Directory
from bot.store.connection import DatabaseFile
from bot.store.database import Database


@pytest.fixture
async def db(tmp_path):
    async with Database.open(DatabaseFile(str(tmp_path / "deskhand.db"))) as db:
        yield db


@pytest.fixture
def directory(db):
    return Directory(db)
