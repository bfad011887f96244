"""What `setup` and `doctor` both check, and how they say what they found."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from bot.config.settings import Settings
from bot.discord.application import PORTAL, Application, inspect_token
from bot.errors import OperatorError
from bot.llm.model import Exchange, Model
from bot.llm.types import Failure, ModelError, Prompt, Reply
from bot.terminal.front import printable
from bot.terminal.session import Stop
from tools import Tool, ToolContext, ToolError
from tools.builtin.calculator import calculate
from tools.text import redact

MAIN_MODEL = {"url": "OPENAI_BASE_URL", "key": "OPENAI_API_KEY", "model": "MODEL", "body": "MODEL_EXTRA_BODY"}
FALLBACK_MODEL = {
    "url": "FALLBACK_BASE_URL",
    "key": "FALLBACK_API_KEY",
    "model": "FALLBACK_MODEL",
    "body": "FALLBACK_EXTRA_BODY",
}
CALL_WORKED = "made a tool call and took its result"
_TRIAL = Prompt("Use your tools to answer.", [], "Use the calculate tool: what is 128 times 256?")
_MENDS: dict[Failure, str] = {
    "down": "The endpoint gave no usable answer. Check {url}, and that the server is up.",
    "slow": "The model took too long. Try again, or raise MODEL_TIMEOUT.",
    "busy": "The provider is busy, or limits this key's rate. Try again in a minute.",
    "empty": "The model gave no usable reply. Set {model} to one that can call tools.",
    "bad_key": "The key was refused. Set {key} to a key for the provider and region of {url}.",
    "no_credit": "The account has no credit. Top it up, or change {key}.",
    "unknown_model": "The endpoint does not know this model. Check {model}, and {url}: most end in /v1.",
    "too_long": "The model's context is too small. Raise it on the server.",
    "refused": "The request was refused. Check {body}, and that {model} names a model that can call tools.",
}


class BadCall(Exception):
    """The model answers, but cannot be trusted to call tools."""


@dataclass
class Checklist:
    """Prints a line for each check, with no secret in it, and counts the failures."""

    secrets: list[str]
    failures: int = 0

    def safe(self, text: str) -> str:
        return printable(redact(text, self.secrets))

    def tell(self, verdict: Literal["ok", "advice", "FAILED", "skipped"], subject: str, text: str) -> None:
        self.failures += verdict == "FAILED"
        print(self.safe(f"{verdict:8}{subject}: {text}"), flush=True)

    @contextmanager
    def checking(self, subject: str, names: dict[str, str] = MAIN_MODEL) -> Iterator[None]:
        """Reports whatever goes wrong inside as one failed check, so that what follows still runs.

        What to do about a model's failure is said in terms of the variables in `names`.
        """
        try:
            yield
        except (Stop, BrokenPipeError):
            raise
        except ModelError as error:
            self.tell("FAILED", subject, f"{_MENDS[error.kind].format(**names)} ({error})")
        except BadCall as error:
            self.tell("FAILED", subject, f"{error} Set {names['model']} to a model that can call tools.")
        except OperatorError as error:
            self.tell("FAILED", subject, str(error))
        except Exception as error:  # its text could hold anything
            self.tell("FAILED", subject, f"{type(error).__name__}. Check its settings, and any proxy.")


async def check_token(checklist: Checklist, token: str) -> Application | None:
    with checklist.checking("token"):
        application = await inspect_token(token)
        checklist.tell("ok", "token", f"belongs to {application.name}")
        _check_switches(checklist, application)
        return application
    return None


def _check_switches(checklist: Checklist, application: Application) -> None:
    page = f"{PORTAL}/{application.id}"
    if application.reads_messages:
        checklist.tell("ok", "intents", "Message Content is on")
    else:
        mend = f"To let it follow whole channels, switch it on at {page}/bot"
        checklist.tell(
            "advice", "intents", f"Message Content Intent is off: the bot sees only mentions. {mend}"
        )
    if application.has_endpoint_url:
        mend = f"Clear the Interactions Endpoint URL at {page}/information"
        checklist.tell("FAILED", "interactions", f"No command or click can reach the bot. {mend}")
    else:
        checklist.tell("ok", "interactions", "commands and clicks reach the bot")
    if application.needs_code_grant:
        mend = f"Switch off Requires OAuth2 Code Grant at {page}/bot"
        checklist.tell("advice", "invite", f"The invite link cannot add the bot to a server. {mend}")


async def try_tool_call(model: Model, settings: Settings, tools: Sequence[Tool] = (calculate,)) -> None:
    """Tries a call and its result, as some endpoints fail only on the result. Raises if it fails."""
    exchange = model.begin(_TRIAL)
    reply = await _round(exchange, tools)
    if not reply.calls:
        raise BadCall("The model answers, but did not call the tool.")
    context, results = ToolContext(0, "operator", 0, 0, settings.timezone), []
    for call in reply.calls:
        if call.name != calculate.name or call.arguments is None:
            raise BadCall("The model's tool call was malformed.")
        try:
            results.append(json.dumps(await calculate.run(calculate.validate(call.arguments), context)))
        except ToolError:
            raise BadCall("The model called the tool with wrong arguments.") from None
    exchange.add_round(reply, results)
    await _round(exchange, tools)
    _check_none_refused(model)


async def try_tool_list(model: Model, tools: Sequence[Tool]) -> None:
    """Raises OperatorError or ModelError unless the endpoint takes these tools' names and schemas."""
    await _round(model.begin(_TRIAL), [calculate, *tools])
    _check_none_refused(model)


def _check_none_refused(model: Model) -> None:
    if refused := ", ".join(model.endpoints[0].refused_tools.declarations):
        mend = 'Mend each, or leave it out of its server\'s "tools" in mcp.json'
        raise OperatorError(f"The provider refuses the schema of {refused}, so questions go without. {mend}.")


async def _round(exchange: Exchange, tools: Sequence[Tool]) -> Reply:
    *_, reply = [piece async for piece in exchange.stream(list(tools), "auto")]
    assert isinstance(reply, Reply)
    return reply
