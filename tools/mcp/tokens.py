"""Where logins are kept. The bot's database does it."""

from typing import Protocol


class TokenStore(Protocol):
    """Texts that hold secrets, shared by the bot and the terminal."""

    async def get(self, key: str) -> str | None: ...

    async def swap(self, name: str, key: str, old: str | None, new: str | None, seconds: int | None) -> bool:
        """Keeps `new` for the server `name`, if the value is still `old`. None stands for no value."""
