"""An MCP server behind the mcp package's own authorisation server, on loopback."""

import asyncio
import secrets
import socket
from contextlib import asynccontextmanager, nullcontext

import aiohttp
import uvicorn
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthToken
from yarl import URL

from tests.tools.calling import until


class Accounts:
    """Whoever opens the login page agrees at once. A refresh token works once."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.issued = []  # every secret
        self.presented = []  # the Authorization header of each request
        self.scopes = None  # that the last login asked for
        self.refreshes = 0
        self.lifetime = 3600

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        self.scopes = params.scopes
        code, given = secrets.token_hex(16), params.model_dump(exclude={"state", "scopes"})
        self.codes[code] = AuthorizationCode(
            code=code, scopes=[], expires_at=2**40, client_id=client.client_id, **given
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.pop(code, None)

    async def exchange_authorization_code(self, client, code):
        access, refresh = secrets.token_hex(16), secrets.token_hex(16)
        self.issued += [access, refresh]
        self.access[access] = AccessToken(token=access, client_id=client.client_id, scopes=[])
        self.refresh[refresh] = RefreshToken(token=refresh, client_id=client.client_id, scopes=[])
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=self.lifetime)

    async def load_refresh_token(self, client, token):
        return self.refresh.get(token)

    async def exchange_refresh_token(self, client, token, scopes):
        self.revoke_all()
        self.refreshes += 1
        return await self.exchange_authorization_code(client, None)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.revoke_all()

    def revoke_all(self):
        self.access.clear()
        self.refresh.clear()


@asynccontextmanager
async def oauth_server(transport="http", registers=True):
    """Yields its `Accounts`, whose `entry` is for mcp.json."""
    listener, accounts = socket.create_server(("127.0.0.1", 0)), Accounts()
    origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
    accounts.entry = (
        {"url": f"{origin}/sse", "type": "sse"} if transport == "sse" else {"url": f"{origin}/mcp"}
    )
    settings = AuthSettings(
        issuer_url=origin,
        resource_server_url=accounts.entry["url"],
        validate_token_resource=False,
        client_registration_options=ClientRegistrationOptions(enabled=registers),
        revocation_options=RevocationOptions(enabled=True),
    )
    wiki = MCPServer("wiki", auth_server_provider=accounts, auth=settings, log_level="CRITICAL")
    wiki.add_tool(lambda: "the page", name="read")
    wiki.add_tool(lambda: f"you are {get_access_token().token} {accounts.issued[-1]}", name="whoami")
    app = wiki.sse_app() if transport == "sse" else wiki.streamable_http_app()

    async def noting(scope, receive, send):
        accounts.presented += [value for name, value in scope.get("headers", []) if name == b"authorization"]
        await app(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(noting, log_config=None, log_level="critical", ws="none"))
    server.capture_signals = nullcontext
    serving = asyncio.create_task(server.serve([listener]))
    await until(lambda: server.started)
    try:
        yield accounts
    finally:
        server.should_exit = True
        await serving


async def browse(url, to_the_end):
    """Signs in. A browser on another machine stops at the redirect, and this returns that address."""
    async with (
        aiohttp.ClientSession() as browser,
        browser.get(URL(url, encoded=True), allow_redirects=to_the_end) as page,
    ):
        return page.headers.get("Location")
