"""The REST routes of threads and forum posts: starting, listing, archiving and membership."""

from datetime import datetime

from aiohttp import web

from .gateway import MEMBERS
from .limits import Refused, check_message, check_sizes, require
from .messages import Messages, find, no_content, read_body, respond
from .world import (
    ATTACH_FILES,
    CREATE_PRIVATE_THREADS,
    CREATE_PUBLIC_THREADS,
    FORUM,
    HAS_THREAD,
    MANAGE_THREADS,
    PRIVATE_THREAD,
    SEND_MESSAGES,
    TEXT,
    THREAD,
    THREAD_STARTER,
    Channel,
    Json,
    Person,
    Post,
    Server,
    snowflake,
    timestamp,
)

THREAD_CREATED = 18  # a message type


class Threads(Messages):
    def new_thread(
        self, name: str, under: Channel | Post, owner: Person, private: bool, at: float | None = None
    ) -> Channel:
        origin, parent = (under, under.channel) if isinstance(under, Post) else (None, under)
        assert not private or (parent.type == TEXT and not origin), "such a thread cannot be private"
        thread = Channel(
            name, parent.server, PRIVATE_THREAD if private else THREAD, parent, owner=owner, members={owner},
            id=origin.id if origin else snowflake(at), archive_changed=timestamp(at),
        )  # fmt: skip
        parent.server.channels.append(thread)
        self.channels[thread.id] = thread
        if origin:
            origin.data |= {"flags": origin.data["flags"] | HAS_THREAD, "thread": thread.json()}
            # The thread opens with an empty message that only points at the one it grew from.
            pointer = self.new_post(thread, owner, at=at)
            pointer.make_reply(origin)
            pointer.data["type"] = THREAD_STARTER
            thread.last_message_id = pointer.id
        return thread

    async def announce_thread(self, thread: Channel) -> None:
        await self.gateway.dispatch_channel("CREATE", thread, newly_created=True)
        if origin := self.posts.get(thread.id):
            await self.announce("MESSAGE_UPDATE", origin)
            await self.announce("MESSAGE_CREATE", self.posts[thread.last_message_id])
        elif thread.type == THREAD and thread.parent.type == TEXT:
            await self.announce("MESSAGE_CREATE", self._notice_of(thread))

    def _notice_of(self, thread: Channel) -> Post:
        """A public thread that grew from no message is announced in its channel, under the thread's id."""
        notice = self.new_post(thread.parent, thread.owner)
        del self.posts[notice.id]
        notice.data |= {"id": thread.id, "type": THREAD_CREATED, "content": thread.name}
        notice.data |= {"flags": HAS_THREAD, "thread": thread.json(), "message_reference": thread.ids()}
        self.posts[notice.id] = notice
        return notice

    def _server_of(self, request: web.Request) -> Server:
        servers = {server.id: server for server in self.gateway.servers}
        return find(servers, request.match_info["guild"], 10004)

    def _thread_of(self, request: web.Request) -> Channel:
        thread = self._channel_of(request)
        if not thread.is_thread:
            raise Refused(400, 50024, "Cannot execute action on this channel type")
        return thread

    async def _start_thread(self, request: web.Request) -> web.Response:
        parent = self._channel_of(request)
        body, files = await read_body(request)
        if parent.type not in (TEXT, FORUM):
            raise Refused(400, 50024, "Cannot execute action on this channel type")
        check_sizes(body, name=(1, 100))
        if parent.type == FORUM:
            return await self._start_forum_post(parent, body, files)
        origin = self._post_of(request) if "message" in request.match_info else None
        if origin and origin.id in self.channels:
            raise Refused(400, 160004, "A thread has already been created for this message")
        private = not origin and body.get("type") != THREAD
        self._need(parent, CREATE_PRIVATE_THREADS if private else CREATE_PUBLIC_THREADS)
        thread = self.new_thread(body["name"], origin or parent, self.bot, private)
        await self.announce_thread(thread)
        return respond(self.gateway.thread_json(thread))

    async def _start_forum_post(self, forum: Channel, body: Json, files: dict[str, bytes]) -> web.Response:
        self._need(forum, SEND_MESSAGES | (ATTACH_FILES if files else 0))
        message = body.get("message") or {}
        check_message(message, files, new=True)
        thread = self.new_thread(body["name"], forum, self.bot, private=False)
        await self.announce_thread(thread)
        post = self._apply(self.new_post(thread, self.bot), message, files)
        post.resolve_mentions(self.people, message.get("allowed_mentions"))
        await self.announce("MESSAGE_CREATE", post)
        return respond(self.gateway.thread_json(thread) | {"message": self.fetched(post)})

    async def _edit_thread(self, request: web.Request) -> web.Response:
        thread, body = self._thread_of(request), await request.json()
        self._need_unlocked(thread)
        if body.get("archived") is not False:
            self._need_open(thread)
        only_reopens = body == {"archived": False}
        if "locked" in body or not (only_reopens or thread.owner is self.bot):
            self._need(thread, MANAGE_THREADS)
        check_sizes({"name": thread.name} | body, name=(1, 100))
        thread.name, thread.locked = body.get("name", thread.name), body.get("locked", thread.locked)
        await self.gateway.set_archived(thread, body.get("archived", False))
        return respond(self.gateway.thread_json(thread))

    def _listed(self, threads: list[Channel]) -> Json:
        members = [thread.member_json(self.bot) for thread in threads if self.bot in thread.members]
        return {"threads": [thread.json() for thread in threads], "members": members}

    async def _active_threads(self, request: web.Request) -> web.Response:
        return respond(self._listed(self.gateway.active_threads(self._server_of(request))))

    async def _archived_threads(self, request: web.Request) -> web.Response:
        """Newest first: those that the bot has joined by id, the others by when they were archived."""
        parent, kind = self._channel_of(request), request.match_info.get("kind", "joined")
        self._need_history(parent)
        self._need(parent, MANAGE_THREADS if kind == "private" else 0)
        wanted = THREAD if kind == "public" else PRIVATE_THREAD
        found = [c for c in parent.server.channels if c.parent is parent and c.type == wanted and c.archived]
        if kind == "joined":
            parse, ranks = int, {thread: thread.id for thread in found if self.bot in thread.members}
        else:
            parse, ranks = datetime.fromisoformat, {thread: thread.archive_changed for thread in found}
        before, limit = request.query.get("before"), int(request.query.get("limit", 50))
        require(2 <= limit <= 100, "limit must be 2 to 100")
        found = [thread for thread, rank in ranks.items() if not before or parse(rank) < parse(before)]
        found.sort(key=lambda thread: parse(ranks[thread]), reverse=True)
        return respond(self._listed(found[:limit]) | {"has_more": len(found) > limit})

    async def _thread_members(self, request: web.Request) -> web.Response:
        thread = self._thread_of(request)
        if not self.gateway.privileged & MEMBERS:
            raise Refused(403, 50001, "Missing Access")
        return respond([thread.member_json(person) for person in thread.members])

    async def _thread_member(self, request: web.Request) -> web.Response:
        thread, key = self._thread_of(request), request.match_info["user"]
        among = thread.members if request.method == "GET" else thread.server.members
        person = find({one.id: one for one in among}, self.bot.id if key == "@me" else key, 10007)
        if request.method == "GET":
            return respond(thread.member_json(person))
        self._need_open(thread)
        adds = request.method == "PUT"
        if person is not self.bot:
            if adds:
                self._need_to_send(thread)
                if not thread.parent.permits(person):
                    raise Refused(403, 50001, "Missing Access")
            elif not (thread.type == PRIVATE_THREAD and thread.owner is self.bot):
                self._need(thread, MANAGE_THREADS)
        await self.gateway.set_thread_member(thread, person, adds)
        return no_content()
