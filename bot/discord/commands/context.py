"""What a command, a click or a form is handed: who it is from, and where."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Any

import discord

from bot.access.rules import Person, Place
from bot.access.viewer import Viewer
from bot.background import spawn
from bot.discord.ui.screens import Control, Screen, confirm_or_cancel
from bot.discord.ui.waitlist import Waitlist
from bot.locales import Refused, say
from bot.store.audit import AuditLog
from bot.store.servers import Server
from bot.store.settings import Setting

CONFIRM_WITHIN_S = 600


@dataclass(frozen=True)
class Audience:
    """For whom a handler is, and what anyone else is told."""

    admits: Callable[["CommandContext"], bool]
    refusal: Callable[["CommandContext"], Refused] = lambda _: Refused("refused.admins_only")

    def __call__(self, context: "CommandContext") -> bool:
        return self.admits(context)

    def check(self, context: "CommandContext") -> None:
        """Raises Refused, saying who may, unless this member is admitted."""
        if not self.admits(context):
            raise self.refusal(context)


@dataclass(frozen=True)
class Step:
    """The rest of a command, which waits for Confirm."""

    who: Audience
    run: Callable[["CommandContext"], Awaitable[Screen]]


@dataclass(frozen=True)
class UserContext:
    """Someone's interaction, with nothing known of their servers."""

    interaction: discord.Interaction[Any]

    @property
    def language(self) -> str:
        return interface_language(self.interaction)

    def say(self, key: str, /, **values: object) -> str:
        return say(self.language, key, **values)

    def check_is(self, asker_id: int | None) -> None:
        """Raises Refused unless they are the one whom a button is for."""
        if self.interaction.user.id != asker_id:
            raise Refused("private.not_yours", asker=asker_id)

    async def ask_for_text(
        self,
        form_id: str,
        field_id: str,
        title: str,
        label: str,
        max_length: int,
        *,
        required: bool = True,
        note: str = "",
    ) -> None:
        """Responds with a form that has one field."""
        field: Any = discord.ui.TextInput(
            custom_id=field_id, style=discord.TextStyle.paragraph, max_length=max_length, required=required
        )
        await self.show_form(form_id, title, {label: field}, note)

    async def show_form(self, form_id: str, title: str, fields: Mapping[str, Control], note: str) -> None:
        """Responds with these fields, by label. They go to the action `form_id`, also after a restart."""
        if self.interaction.response.is_done():  # a form can only be the first response
            raise Refused("refused.form_too_late")
        form = discord.ui.Modal(title=title, custom_id=form_id)
        for label, field in fields.items():
            form.add_item(discord.ui.Label(text=label, component=field))
        if note:
            form.add_item(discord.ui.TextDisplay(note))
        form.stop()  # so that discord.py does not keep it
        await self.interaction.response.send_modal(form)


@dataclass(frozen=True)
class CommandContext(UserContext):
    """A member's interaction, in their server or in a DM that goes by it."""

    member: discord.Member
    server: Server
    viewer: Viewer
    parent: discord.abc.GuildChannel | None  # the channel whose permissions hold; None in a DM
    who: Audience  # for whom the handler is
    steps: Waitlist[Step]
    _audit: AuditLog

    @property
    def person(self) -> Person:
        return self.viewer.person

    @property
    def place(self) -> Place:
        return self.viewer.place

    @property
    def command_name(self) -> str:
        """Gives the last word of the slash command, for a handler that serves several."""
        assert self.interaction.command
        return self.interaction.command.name

    @property
    def sent(self) -> dict[str, Any]:
        """Gives what was picked or typed, as Discord sent it."""
        return dict(self.interaction.data or {})

    @property
    def typed(self) -> str:
        """Gives the text that was typed into the form that `ask_for_text` opened."""
        return self.filled_in[0]

    @property
    def filled_in(self) -> list[str]:
        """Gives what was typed or picked in each field of a form."""
        fields = (row["component"] for row in self.sent["components"] if "component" in row)
        return [field.get("value") or "".join(field.get("values", ())) for field in fields]

    async def audit(self, change: str, subject: str = "") -> None:
        """Records in the audit that this member made a change."""
        await self._audit.record_change(self.server.id, self.member.id, change, subject)

    def ask_first(
        self,
        text: str,
        run: Callable[["CommandContext"], Awaitable[Screen]],
        otherwise: Callable[[], Coroutine[Any, Any, None]] | None = None,
    ) -> Screen:
        """Asks for Confirm, and then calls `run` if they still may.

        `otherwise` is called after Cancel, or after ten minutes with no click.
        """
        waiting = self.steps.open(self.member.id, Step(self.who, run))
        waiting.expire_in(CONFIRM_WITHIN_S)

        def when_decided(confirmed: asyncio.Future[bool]) -> None:
            if otherwise and not confirmed.result():
                spawn(otherwise())

        waiting.decision.add_done_callback(when_decided)
        return Screen(text, confirm_or_cancel(self.language, "confirm_step", waiting.token))


def _is_admin(context: CommandContext) -> bool:
    permissions = context.interaction.permissions
    return permissions.manage_guild or permissions.administrator


admins = Audience(_is_admin)
anyone = Audience(lambda _: True)  # every member
any_user = Audience(lambda _: True)  # in a DM also those who are none; there the handler gets a UserContext
# The handler gets a UserContext at once, however busy the database is. It checks the user's id itself,
# or only opens a form.
unchecked = Audience(lambda _: True)


def admins_or(role: Setting) -> Audience:
    """Admits admins, and those who have the role that this setting names."""

    def admits(context: CommandContext) -> bool:
        return admins(context) or context.server.settings.id_of(role) in context.person.role_ids

    def refusal(context: CommandContext) -> Refused:
        if role_id := context.server.settings.id_of(role):
            return Refused("refused.admins_or_role", role=role_id)
        return Refused("refused.admins_until_role", setting=role.name)

    return Audience(admits, refusal)


def interface_language(interaction: discord.Interaction[Any]) -> str:
    return "zh-CN" if interaction.locale.value.startswith("zh") else "en"
