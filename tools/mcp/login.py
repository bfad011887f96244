"""The bot's OAuth login to one server. The flow, and refreshing, are the mcp package's."""

import asyncio
import json
import re
import secrets
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Protocol

import httpx2
from mcp.client.oauth import (
    AuthContext,
    AuthorizationFailedError,
    InMemoryOAuthStore,
    OAuthApp,
    OAuthError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    StoreKey,
    authorize_in_browser,
)

from tools.mcp.config import ServerConfig
from tools.mcp.http import http_client

LOGIN_SECONDS = 600
LOOK_SECONDS = 0.5  # for a login made in the terminal
_MAX_SECRETS = 16  # the present ones, and the few before, which a slow call may still quote
_QUOTES = "\"'<>"
_ANY_PORT = "http://127.0.0.1:0/callback"
_LISTENABLE = re.compile(r"http://(127\.0\.0\.1|localhost|\[::1\]):\d")
_SECRET = re.compile(r'"(?:access_token|refresh_token|id_token|client_secret)":\s*("(?:[^"\\]|\\.)*")')
_FAILURES = {
    "access_denied": "the request was declined",
    "expired": f"nobody signed in within {LOGIN_SECONDS // 60} minutes",
    "insecure_server_url": 'its "url" must start with https://, or the token would travel in the clear',
}


class TokenStore(Protocol):
    """Keeps logins where both the bot and the terminal find them."""

    async def get(self, key: str) -> str | None: ...

    async def swap(self, name: str, key: str, old: str | None, new: str | None, seconds: int | None) -> bool:
        """Keeps `new` for the server `name`, if the value is still `old`. None stands for no value."""


class LoginFailed(Exception):
    """A login failed. The text says why, and holds no secret."""


class Login:
    """Signs in to one server. Its tokens are kept under its name and exact URL, and go nowhere else."""

    def __init__(self, name: str, entry: ServerConfig, tokens: TokenStore) -> None:
        self._entry = entry
        store = _Store(name, tokens)
        self.secrets = store.secrets
        self._name = name
        self._tokens = tokens
        self._issuer_key = f"issuer {name} {entry.url}"
        app = OAuthApp(
            "Deskhand", store=store, http_client_factory=http_client, server_settings=self._settings
        )
        self.auth = app.auth(entry.url, user_id=name)

    async def renewed(self) -> None:
        """Waits until someone signs in."""
        before = await self.auth.get_tokens()
        while await self.auth.get_tokens() == before:
            await asyncio.sleep(LOOK_SECONDS)

    async def sign_in(self, ask: Callable[[str], Awaitable[str | None]]) -> None:
        """Signs in through a browser. `ask` shows a URL, and returns where it led if someone pastes that."""

        async def relay(start_url: str) -> None:
            # The package listens on loopback, where `start_url` redirects to the server's own page.
            async with http_client() as client:
                if (pasted := await ask((await client.get(start_url)).headers["Location"])) is None:
                    return
                if not await _accepted(client, start_url, pasted):
                    raise AuthorizationFailedError("that address does not belong to this login (wrong state)")

        try:
            if "clientId" in self._entry.oauth:
                await self._note_issuer()
            if _LISTENABLE.match(self._entry.oauth.get("redirectUri", _ANY_PORT)):
                await authorize_in_browser(self.auth, open_url=relay, timeout=LOGIN_SECONDS)
            else:
                session = secrets.token_hex(16)
                request = await self.auth.start_authorization(session_id=session)
                pasted = await ask(request.url) or ""
                await self.auth.finish_authorization(pasted.strip(_QUOTES), session_id=session)
        except PreRegistrationRequiredError:
            advice = 'Register a client there and name it in "oauth", or put a token in its "headers"'
            raise LoginFailed(f"it offers no login for which Deskhand can register. {advice}") from None
        except OAuthError as error:
            said = self._entry.without_values(str(error), self.secrets)
            raise LoginFailed(_FAILURES.get(error.reason, said)) from None

    async def sign_out(self) -> bool:
        """Deletes the tokens, and returns whether the server revoked them too."""
        return await self.auth.delete_tokens()

    async def _note_issuer(self) -> None:
        """Stores whom the server names as its issuer. Until the next login, the secret goes to no other."""
        app = OAuthApp("Deskhand", store=InMemoryOAuthStore(), http_client_factory=http_client)
        found = await app.auth(self._entry.url, user_id=self._name).discover()
        before = await self._tokens.get(self._issuer_key)
        await self._tokens.swap(self._name, self._issuer_key, before, found.authorization_server.issuer, None)

    async def _settings(self, context: AuthContext) -> ServerSettings:
        oauth, client = self._entry.oauth, None
        if "clientId" in oauth and (issuer := await self._tokens.get(self._issuer_key)):
            client = RegisteredClient(
                issuer=issuer, client_id=oauth["clientId"], client_secret=oauth.get("clientSecret")
            )
        redirect = oauth.get("redirectUri", _ANY_PORT if client else None)
        return ServerSettings(
            client=client,
            scopes=oauth.get("scopes", "").split() or None,
            redirect_uri=redirect,
            allow_fixed_redirect_uri=bool(redirect),
        )


async def _accepted(client: httpx2.AsyncClient, listener: str, pasted: str) -> bool:
    """Makes the request that a browser on another machine could not."""
    address = pasted.strip(_QUOTES)
    try:
        path = httpx2.URL(address if "://" in address else f"http://{address}").raw_path
        return (await client.get(httpx2.URL(listener).copy_with(raw_path=path))).is_success
    except httpx2.InvalidURL:
        return False


class _Store:
    """The package's `OAuthStore`. It notes the secrets that pass through, so that they can be hidden."""

    def __init__(self, name: str, tokens: TokenStore) -> None:
        self.secrets: deque[str] = deque(maxlen=_MAX_SECRETS)
        self._name = name
        self._tokens = tokens

    async def get(self, key: StoreKey) -> str | None:
        self._note(value := await self._tokens.get(str(key)))
        return value

    async def compare_and_set(self, key: StoreKey, old: str | None, new: str | None, ttl: int | None) -> bool:
        self._note(new)
        return await self._tokens.swap(self._name, str(key), old, new, ttl)

    def _note(self, value: str | None) -> None:
        found = map(json.loads, _SECRET.findall(value or ""))
        self.secrets += [secret for secret in found if secret not in self.secrets]
