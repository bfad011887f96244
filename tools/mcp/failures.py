"""What the model hears of a call that failed. Above all: whether it may have run."""

import httpx2
from mcp import MCPError, types
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from tools.base import ToolError


class HttpRefusal(OAuthError):
    """An HTTP error that fails one request. The transports end on any other kind of exception."""

    def __init__(self, status: int) -> None:
        super().__init__(f"HTTP {status}")
        self.status = status


def wants_login(error: BaseException) -> bool:
    rejected = isinstance(error, OAuthError) and error.reason == "new_token_rejected"
    return rejected or isinstance(error, AuthorizationRequiredError)


def is_rate_limit(error: BaseException) -> bool:
    return isinstance(error, HttpRefusal) and error.status == 429


def down(server: str) -> ToolError:
    return ToolError(f"The server {server} is down, so nothing was done. Try again shortly.")


def signed_out(server: str) -> ToolError:
    advice = f"Whoever runs the bot must run `deskhand mcp login {server}`."
    return ToolError(f"The server {server} wants a login, so nothing was done. {advice}", "LOGIN_NEEDED")


def call_failure(server: str, error: Exception) -> ToolError:
    if isinstance(error, OAuthError) and error.reason == "insufficient_scope":
        return ToolError(f"The bot's login to {server} does not allow this, so nothing was done.")
    if wants_login(error):
        return signed_out(server)
    if is_rate_limit(error):
        return ToolError(f"The server {server} is busy, so nothing was done.", "RATE_LIMITED")
    never_sent = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
    refused = error.status < 500 if isinstance(error, HttpRefusal) else isinstance(error, OAuthError)
    if never_sent or refused or isinstance(error, SessionNotFoundError):
        return down(server)
    if isinstance(error, MCPError) and not _answer_was_lost(error):
        return ToolError(error.message)
    message = f"No usable answer came from the server {server}. The call may or may not have run."
    return ToolError(message, code="CONNECTION_LOST")


def _answer_was_lost(error: MCPError) -> bool:
    """Says whether the client made this error up in place of an answer, as for a proxy's 502."""
    made_up = ("Server returned an error response", "SSE stream", "Unexpected content type")
    garbled = error.code == types.PARSE_ERROR
    return isinstance(error, ConnectionClosedError) or garbled or error.message.startswith(made_up)
