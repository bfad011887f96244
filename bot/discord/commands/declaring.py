"""`@slash` and `@action` mark a method as a handler. It takes a CommandContext, and returns a Screen."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple, TypeVar

from bot.discord.commands.context import Audience, CommandContext
from bot.discord.ui.screens import Screen
from bot.locales import LANGUAGES, catalogue

Handler = Callable[..., Awaitable[Screen | None]]  # None: the handler has responded, or will
H = TypeVar("H", bound=Handler)

Suggestions = Mapping[str, str]  # the words that find a value, and that value
# A method of the handler's object, or a function like one.
Suggest = Callable[[Any, CommandContext], Suggestions | Awaitable[Suggestions]]
# Likewise. It returns the types of the options that the handler takes as keywords, by name.
MoreOptions = Callable[[Any], Mapping[str, object]]


class Group(NamedTuple):
    """The first word of several commands, which more than one class may add to."""

    name: str
    who: Audience


@dataclass
class Declaration:
    """What the router is told of a handler. One handler may have several."""

    name: str
    who: Audience
    _: KW_ONLY
    in_place: bool = False  # the result replaces the ephemeral message that was clicked
    # False for a handler that responds by itself, before any slow work. If it was slow to find out who
    # this is, the router has acknowledged the interaction already.
    defers: bool = True
    private_if: str = ""  # the option without which the whole channel sees the response

    def __call__(self, handler: H) -> H:
        vars(handler).setdefault("declarations", []).insert(0, self)  # in the order in which they stand
        return handler


@dataclass
class slash(Declaration):
    """Declares a command. The handler's parameters after the context are its options, but for `page`."""

    group: Group | None = None
    choices: Mapping[str, Iterable[str]] = field(default_factory=dict)
    suggest: Mapping[str, Suggest] = field(default_factory=dict)
    more_options: MoreOptions | None = None
    in_dms: bool = False  # Discord offers it in a DM with the bot too; not for a command in a group


class message_command(Declaration):
    """Declares a command in a message's Apps menu, named by a sentence. The handler gets the message."""


class action(Declaration):
    """Handles the controls whose id starts with its name. Posted buttons hold that: it must never change."""


def by_name_or_title(tool_names: Iterable[str]) -> dict[str, str]:
    """Suggests tools by name, and built-in ones also by the title that members know them by."""

    def words(name: str) -> str:
        titles = (catalogue(language).get(f"title.{name}", "") for language in LANGUAGES)
        return "|".join([name, *titles]).lower().replace(" ", "_")

    return {words(name): name for name in tool_names}
