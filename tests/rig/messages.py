"""The REST routes that make, change and read messages: in channels, and in answer to interactions."""

import json
import mimetypes
import time
from typing import Any
from urllib.parse import quote

from aiohttp import web

from .gateway import MESSAGE_CONTENT, Gateway
from .limits import Refused, check_choices, check_message, check_modal, require
from .world import (
    ACKNOWLEDGE_WITHIN_S,
    ATTACH_FILES,
    AUTOCOMPLETE,
    CATEGORY,
    COMMAND,
    COMPONENTS_V2,
    EPHEMERAL,
    FORUM,
    HAS_THREAD,
    LOADING,
    MANAGE_MESSAGES,
    MANAGE_THREADS,
    MODAL_SUBMIT,
    READ_HISTORY,
    SEND_IN_THREADS,
    SEND_MESSAGES,
    Channel,
    Interaction,
    Json,
    Person,
    Post,
    snowflake,
    timestamp,
)

REPLY, DEFERRED_REPLY, DEFERRED_UPDATE, UPDATE, CHOICES, MODAL = 4, 5, 6, 7, 8, 9  # callback types


def respond(data: Any, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    # discord.py wants this content type exactly, with no charset.
    headers = {"Content-Type": "application/json", "Via": "rig", **(headers or {})}
    return web.Response(body=json.dumps(data).encode(), status=status, headers=headers)


def no_content() -> web.Response:
    return web.Response(status=204, content_type="text/html")


def find(table: dict[str, Any], key: str, code: int) -> Any:
    found = table.get(str(key))
    if found is None or getattr(found, "deleted", False):
        raise Refused(404, code, "Unknown")
    return found


async def read_body(request: web.Request) -> tuple[Json, dict[str, bytes]]:
    if request.content_type == "application/json":
        return await request.json(), {}
    form: Any = await request.post()
    files = {f.filename: f.file.read() for f in form.values() if isinstance(f, web.FileField)}
    return json.loads(form["payload_json"]), files


class Messages:
    def __init__(self, gateway: Gateway) -> None:
        self.gateway, self.bot = gateway, gateway.bot
        self.channels: dict[str, Channel] = {}
        self.posts: dict[str, Post] = {}
        self.people: dict[str, Person] = {}
        self.uploads: dict[str, bytes] = {}
        self.host = ""  # where uploads are served
        self.interactions: dict[str, Interaction] = {}
        self.nonces: dict[Any, Post] = {}  # clear it, as Discord does after a few minutes

    def new_post(
        self, channel: Channel, author: Person, only_for: Person | None = None, at: float | None = None
    ) -> Post:
        # A forum post shares its id with its first message.
        in_forum = channel.is_thread and channel.parent.type == FORUM
        first = in_forum and not channel.last_message_id and not only_for
        data: Json = {
            "id": channel.id if first else snowflake(at), "channel_id": channel.id, "author": author.json(),
            "content": "", "timestamp": timestamp(at), "edited_timestamp": None,
            "tts": False, "pinned": False,
            "mention_everyone": False, "mentions": [], "mention_roles": [], "attachments": [],
            "embeds": [], "components": [], "type": 0, "flags": 0,
        }  # fmt: skip
        post = self.posts[data["id"]] = Post(channel, author, data, only_for or channel.recipient)
        return post

    def upload(self, name: str, body: bytes) -> Json:
        key = snowflake()
        self.uploads[key] = body
        url = f"http://{self.host}/attachments/{key}/{quote(name)}"
        return {
            "id": key, "filename": name, "size": len(body), "url": url, "proxy_url": url,
            "content_type": mimetypes.guess_type(name)[0],
        }  # fmt: skip

    def keep_attachments(self, post: Post, kept: list[Json]) -> None:
        for gone in post.data["attachments"]:
            if gone not in kept:
                del self.uploads[gone["id"]]
        post.data["attachments"] = kept

    def _apply(self, post: Post, body: Json, files: dict[str, bytes]) -> Post:
        for key, empty in (("content", ""), ("embeds", []), ("components", []), ("flags", 0)):
            if key in body:
                post.data[key] = body[key] or empty
        if "attachments" in body:  # it lists all that are to stay
            listed = {str(one["id"]) for one in body["attachments"] or []}
            self.keep_attachments(post, [one for one in post.data["attachments"] if one["id"] in listed])
        post.data["attachments"] += [self.upload(*file) for file in files.items()]
        post.files = {one["filename"]: self.uploads[one["id"]] for one in post.data["attachments"]}
        post.requests.append(body)
        post.record_version(post.text)
        return post

    def as_seen_by_bot(self, post: Post, allowed: int, quoted: bool = False) -> Json:
        """Without the Message Content intent, only mentions, DMs and its own posts have text."""
        data = post.data
        if (parent := post.reply_to) and not quoted:
            seen = None if parent.deleted else self.as_seen_by_bot(parent, allowed, quoted=True)
            data = {"referenced_message": seen} | data
        mentioned = any(user["id"] == self.bot.id for user in data["mentions"])
        if mentioned or post.author is self.bot or post.channel.server is None or allowed & MESSAGE_CONTENT:
            return data
        emptied = {"content": "", "attachments": [], "embeds": [], "components": [], "message_snapshots": []}
        return {key: value for key, value in data.items() if key != "poll"} | emptied

    def fetched(self, post: Post) -> Json:
        return self.as_seen_by_bot(post, self.gateway.privileged)

    async def announce(self, event: str, post: Post) -> None:
        """As on Discord, the bot hears of its own ephemeral messages too, with no server id."""
        data = self.as_seen_by_bot(post, self.gateway.intents)
        if not post.data["flags"] & EPHEMERAL:
            data = data | post.channel.ids()
            if event == "MESSAGE_CREATE":
                post.channel.last_message_id = post.id
                if post.channel.is_thread:
                    await self._wake_thread(post)
            if (server := post.channel.server) and post.author in server.members:
                data["member"] = server.member_json(post.author)
        await self.gateway.dispatch_message(event, post.channel, data)

    async def _wake_thread(self, post: Post) -> None:
        """A message reopens its thread, and brings in its author and whomever it pings."""
        thread = post.channel
        if thread.archived:
            await self.gateway.set_archived(thread, False)
        for person, roles in list(thread.server.members.items()):
            wrote = person is post.author and "webhook_id" not in post.data
            if wrote or (post.pinged & {person, *roles} and thread.parent.permits(person)):
                await self.gateway.set_thread_member(thread, person, True)

    async def delete(self, post: Post) -> None:
        post.deleted = True
        where = {"channel_id": post.channel.id} if post.data["flags"] & EPHEMERAL else post.channel.ids()
        await self.gateway.dispatch_message("MESSAGE_DELETE", post.channel, {"id": post.id, **where})

    async def _edit(self, post: Post, body: Json, files: dict[str, bytes]) -> None:
        """No edit changes who may see a message, or takes it back from Components V2."""
        check_message(body, files, new=False, flags=post.data["flags"])
        kept = post.data["flags"] & (EPHEMERAL | COMPONENTS_V2 | HAS_THREAD)
        self._apply(post, body, files)
        post.data["flags"] = post.data["flags"] & ~(LOADING | EPHEMERAL) | kept
        post.data["edited_timestamp"] = timestamp()
        await self.announce("MESSAGE_UPDATE", post)

    def _channel_of(self, request: web.Request) -> Channel:
        channel: Channel = find(self.channels, request.match_info["channel"], 10003)
        if not self.gateway.sees(channel):
            raise Refused(403, 50001, "Missing Access")
        return channel

    def _need(self, channel: Channel, bits: int) -> None:
        if not channel.permits(self.bot, bits):
            raise Refused(403, 50013, "Missing Permissions")

    def _need_history(self, channel: Channel) -> None:
        if not channel.permits(self.bot, READ_HISTORY):
            raise Refused(403, 50001, "Missing Access")

    def _need_to_send(self, channel: Channel) -> None:
        if channel.type in (CATEGORY, FORUM):
            raise Refused(400, 50008, "Cannot send messages in a non-text channel")
        self._need(channel, SEND_IN_THREADS if channel.is_thread else SEND_MESSAGES)
        self._need_unlocked(channel)

    def _need_unlocked(self, channel: Channel) -> None:
        if channel.locked and not channel.permits(self.bot, MANAGE_THREADS):
            raise Refused(403, 160005, "Thread is locked")

    def _need_open(self, channel: Channel) -> None:
        if channel.archived:
            raise Refused(400, 50083, "Thread is archived")

    async def _history(self, request: web.Request) -> web.Response:
        channel, query = self._channel_of(request), request.query
        limit = int(query.get("limit", 50))
        require(1 <= limit <= 100, "limit must be 1 to 100")
        if not channel.permits(self.bot):
            raise Refused(403, 50001, "Missing Access")
        if not channel.permits(self.bot, READ_HISTORY):
            return respond([])
        posts = [p for p in self.posts.values() if p.channel is channel and not p.deleted]
        posts = sorted((p for p in posts if not p.data["flags"] & EPHEMERAL), key=lambda p: int(p.id))
        if "around" in query:
            older = sum(int(post.id) < int(query["around"]) for post in posts)
            page = posts[max(0, older - limit // 2) : older + (limit + 1) // 2]
        else:
            before, after = int(query.get("before", 1 << 64)), int(query.get("after", 0))
            posts = [post for post in posts if after < int(post.id) < before]
            page = posts[:limit] if "after" in query else posts[-limit:]
        return respond([self.fetched(post) for post in reversed(page)])

    async def _send(self, request: web.Request) -> web.Response:
        channel = self._channel_of(request)
        body, files = await read_body(request)
        if channel.recipient and not channel.recipient.dms_open:
            raise Refused(403, 50007, "Cannot send messages to this user")
        self._need_to_send(channel)
        self._need(channel, ATTACH_FILES if files else 0)
        check_message(body, files, new=True)
        if body.get("enforce_nonce") and (sent := self.nonces.get(body["nonce"])):
            return respond(self.fetched(sent))
        reference = body.get("message_reference")
        if reference and not channel.permits(self.bot, READ_HISTORY):
            raise Refused(403, 160002, "Cannot reply without permission to read message history")
        parent = reference and self.posts.get(str(reference["message_id"]))
        if reference and reference.get("fail_if_not_exists", True):
            require(parent and not parent.deleted, "unknown message_reference")
        post = self.nonces[body.get("nonce")] = self._apply(self.new_post(channel, self.bot), body, files)
        if parent and not parent.deleted:
            post.make_reply(parent)
        post.resolve_mentions(self.people, body.get("allowed_mentions"))
        await self.announce("MESSAGE_CREATE", post)
        return respond(self.fetched(post))

    def _by_token(self, request: web.Request) -> Interaction:
        asked: Interaction = find(self.interactions, request.match_info["token"], 10015)
        if time.perf_counter() - asked.began > asked.lasts_s:
            raise Refused(401, 50027, "Invalid Webhook Token")
        return asked

    def _post_of(self, request: web.Request) -> Post:
        key = request.match_info["message"]
        if "token" in request.match_info:
            original = self._by_token(request).original
            return find(self.posts, original.id if original and key == "@original" else key, 10008)
        channel, post = self._channel_of(request), find(self.posts, key, 10008)
        if post.channel is not channel or post.data["flags"] & EPHEMERAL:
            raise Refused(404, 10008, "Unknown Message")
        return post

    async def _message(self, request: web.Request) -> web.Response:
        post = self._post_of(request)
        body, files = await read_body(request) if request.method == "PATCH" else ({}, {})
        if "token" not in request.match_info:  # an interaction's token needs no permission
            self._check_rights(request.method, post, files)
        if request.method == "DELETE":
            await self.delete(post)
            return no_content()
        if request.method == "PATCH":
            await self._edit(post, body, files)
        return respond(self.fetched(post))

    def _check_rights(self, method: str, post: Post, files: dict[str, bytes]) -> None:
        if method == "GET":
            self._need_history(post.channel)
        elif method == "PATCH":
            if post.author is not self.bot:
                raise Refused(403, 50005, "Cannot edit a message authored by another user")
            self._need_open(post.channel)
            self._need(post.channel, ATTACH_FILES if files else 0)
        elif post.author is not self.bot:
            self._need(post.channel, MANAGE_MESSAGES)

    async def _interaction_post(self, asked: Interaction, body: Json, files: dict[str, bytes]) -> Post:
        private = (body.get("flags") or 0) & EPHEMERAL
        post = self.new_post(asked.channel, self.bot, asked.person if private else None)
        self._apply(post, body, files)
        post.resolve_mentions(self.people, body.get("allowed_mentions") or {"parse": ["users"]})
        metadata = asked.metadata()
        if asked.original:
            metadata["original_response_message_id"] = asked.original.id
        post.data |= {
            "webhook_id": self.bot.id,
            "application_id": self.bot.id,
            "interaction_metadata": metadata,
        }
        if asked.source:
            post.make_reply(asked.source)
        elif asked.kind == COMMAND and not asked.original:
            post.data["type"] = 20
        await self.announce("MESSAGE_CREATE", post)
        return post

    async def _callback(self, request: web.Request) -> web.Response:
        asked: Interaction = find(self.interactions, request.match_info["token"], 10062)
        envelope, files = await read_body(request)
        if asked.acknowledged:
            raise Refused(400, 40060, "Interaction has already been acknowledged")
        if time.perf_counter() - asked.began > ACKNOWLEDGE_WITHIN_S:
            raise Refused(404, 10062, "Unknown interaction")
        kind, body = envelope["type"], envelope.get("data") or {}
        require((kind == CHOICES) == (asked.kind == AUTOCOMPLETE), "the wrong type of callback")
        if kind in (REPLY, DEFERRED_REPLY):
            check_message(body, files, new=kind == REPLY)
            flags = (body.get("flags") or 0) | (LOADING if kind == DEFERRED_REPLY else 0)
            asked.original = await self._interaction_post(asked, body | {"flags": flags}, files)
        elif kind in (DEFERRED_UPDATE, UPDATE):
            if kind == UPDATE:
                require(asked.source, "there is no message to update")
                await self._edit(asked.source, body, files)
            asked.original = asked.source
        else:
            require(asked.kind != MODAL_SUBMIT, "a modal cannot answer a modal")
            (check_modal if kind == MODAL else check_choices)(body)
            asked.answer = body
        asked.acknowledged = time.perf_counter()
        reply: Json = {"interaction": {"id": asked.id, "type": asked.kind}, "resource": {"type": kind}}
        if post := asked.original:
            reply["interaction"] |= {
                "response_message_id": post.id,
                "response_message_loading": kind == DEFERRED_REPLY,
                "response_message_ephemeral": bool(post.data["flags"] & EPHEMERAL),
            }
            if kind in (REPLY, UPDATE):
                reply["resource"]["message"] = self.fetched(post)
        return respond(reply)

    async def _follow_up(self, request: web.Request) -> web.Response:
        asked = self._by_token(request)
        if not asked.acknowledged:
            raise Refused(404, 10015, "Unknown Webhook")
        body, files = await read_body(request)
        check_message(body, files, new=True)
        post = asked.original
        if post and post is not asked.source and post.data["flags"] & LOADING and not post.deleted:
            # As on Discord, the first follow-up fills a deferred reply and keeps that reply's audience.
            asked.filled_by_follow_up = True
            await self._edit(post, body, files)
        else:
            post = await self._interaction_post(asked, body, files)
        return respond(self.fetched(post))
