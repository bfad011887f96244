"""Makes a `Question` of someone's messages: who asks, where, and what they quote and attach."""

from dataclasses import dataclass
from functools import partial

import discord

from bot.access.rules import Place
from bot.access.viewer import Viewer
from bot.agent.toolbox import Toolbox
from bot.agent.turn import Question
from bot.background import spawn
from bot.discord.asked import Asked
from bot.discord.incoming import reading
from bot.discord.incoming.attachments import read_attachments
from bot.discord.incoming.hello import example_questions
from bot.discord.incoming.images import ImageBudget
from bot.discord.incoming.quotes import NO_QUOTE, quote_of
from bot.discord.members import Members
from bot.discord.outgoing.recovery import note_open
from bot.discord.places import locate
from bot.discord.serving import Serving
from bot.locales import Refused, literal, say
from bot.recent import Recent
from bot.store.servers import Server
from bot.store.store import Store


@dataclass
class Composer:
    serving: Serving
    members: Members
    toolbox: Toolbox
    store: Store

    def __post_init__(self) -> None:
        self._images = ImageBudget()
        self._told_strangers: Recent[None] = Recent()

    async def compose(self, asked: Asked) -> Question | None:
        """Returns the question, or None if it gets no reply. Raises Refused for a reply with no turn."""
        author = asked.lines[-1].author
        if server := asked.server:
            # A message that was fetched comes without its author's roles.
            member = author if isinstance(author, discord.Member) else None
            if not (member := member or await self.members.fetch(server.id, author.id)):
                return None
            place, parent = await locate(member.guild, asked.channel)
            reads_history = parent.permissions_for(member).read_message_history
        elif home := await self.serving.home_of(author):
            server, member = home
            asked.server = server
            place, reads_history = Place(server.id, asked.channel.id), True
        elif self._told_strangers.put(author.id, None):
            raise Refused("refused.not_a_member")
        else:
            return None
        viewer = self.members.viewer(server, member, place, reads_history)
        return await self._question(asked, server, member, viewer)

    def _show_status(self, asked: Asked, status: str) -> None:
        if asked.reply:
            spawn(note_open(self.store.replies, asked))
            asked.reply.work(status)

    async def _question(
        self, asked: Asked, server: Server, member: discord.Member, viewer: Viewer
    ) -> Question:
        *earlier, message = asked.lines
        me, language = member.guild.me, asked.language
        said = reading.stored_form(message, me)
        replied_to = next(filter(None, map(reading.replied_to, [message, *earlier])), None)
        quote = await quote_of(replied_to, viewer, me, self.store) if replied_to else NO_QUOTE
        if not said.text and not (replied_to and viewer.reads_here):
            if not message.content and message.role_mentions:
                raise Refused("refused.role_mention")
            raise Refused("hello.text", examples=example_questions(self.toolbox, server, viewer, language))
        attachments = await read_attachments(
            asked, quote, me, self._images, partial(self._show_status, asked)
        )
        if not message.guild and self.serving.served_count > 1:
            attachments.notes.append(say(language, "note.for_server", server=literal(server.standing.name)))
        return Question(
            server=server,
            viewer=viewer,
            name=member.display_name,
            language=language,
            direct=message.guild is None,
            overheard=asked.overheard,
            title=reading.title_here(asked.channel, server, viewer.place),
            message=said,
            label=quote.label,
            attachments=attachments,
        )
