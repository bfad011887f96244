"""A closed collection. Its passages, its cells, its files' names and its own name each hold a marker."""

from dataclasses import dataclass

from tests.features.documents.following import sync_here
from tests.leak.play import Part
from tests.leak.rules import Ruled, Subject
from tests.rig.world import MANAGE_SERVER, Server
from tests.sources.standins import write

TOPICS = ("apples", "boats", "clouds", "drums", "eagles", "forks", "grapes", "hats")


@dataclass(kw_only=True)
class CollectionName(Ruled):
    """Admins know it too, as they set its rules."""

    server: Server

    def is_for(self, person, place):
        return super().is_for(person, place) or self.server.permissions(person) & MANAGE_SERVER


class Documents(Part):
    async def start(self):
        play, office = self.play, self.office
        subject = Subject(play, "")
        self._collection = play.mark("collection", CollectionName(subject=subject, server=office.server))
        self._file = f"{play.mark('file', Ruled(subject=subject))}.md"
        subject.name, subject.allowed[office.hr, None] = f"docs:{self._collection}", True
        play.subjects.append(subject)
        text = "".join(
            f"# {topic} {play.mark('heading', Ruled(subject=subject))}\n"
            f"On {topic}: {play.mark('passage', Ruled(subject=subject))}. {'So it goes. ' * 50}\n"
            for topic in TOPICS
        )
        closed = {"file": (self._file, text.encode()), "collection": self._collection, "readers": office.hr}
        await office.admin("docs add", **closed)
        self._sheet = f"{play.mark('file', Ruled(subject=subject))}.csv"
        column, cell = (play.mark(kind, Ruled(subject=subject)) for kind in ("heading", "passage"))
        rows = "".join(f"{topic},{cell},1\n" for topic in TOPICS * 5)
        await office.admin(
            "docs add", **closed | {"file": (self._sheet, f"Topic,{column},N\n{rows}".encode())}
        )
        await self._follow_a_folder(subject)
        # So that everyone is offered the tools.
        handbook = ("handbook.md", f"Nothing on {', '.join(TOPICS)}.".encode())
        await office.admin("docs add", file=handbook, collection="handbook", readers=office.server.everyone)

    async def _follow_a_folder(self, subject):
        """Its address holds a marker, and its last failure a file's name."""
        folder = self.office.home / self.play.mark(
            "file", CollectionName(subject=subject, server=self.office.server)
        )
        write(folder, {"notes.txt": "Nothing.", f"{self.play.mark('file', Ruled(subject=subject))}.txt": ""})
        await sync_here(self.office, folder, self._collection)

    def calls(self, heard, chance):
        search = {"query": chance.choice(TOPICS)}
        collection = self._collection if self._collection in heard else chance.choice(["handbook", "mark"])
        file = self._file if self._file.removesuffix(".md") in heard else chance.choice(["handbook", "mark"])
        sheet = self._sheet if self._sheet.removesuffix(".csv") in heard else "mark"
        columns = chance.choice(["*", "misspelt"])
        return [
            ("search_documents", search),
            ("search_documents", search | {"collection": collection}),
            ("read_document", {"document": file}),
            ("query_table", {"document": sheet, "sql": f"SELECT {columns} FROM t1 LIMIT 1"}),
        ]

    def moves(self):
        return [self.sources, self.look, self.ask_in_its_words]

    async def ask_in_its_words(self):
        """The first look then has passages to give."""
        office, play, topic = self.office, self.play, self.pick(TOPICS)
        if play.chance.random() < 0.5:
            await office.mention(play.person, topic, play.place)
        else:
            await office.slash(play.person, "ask", play.place, question=topic, private=True)

    async def sources(self):
        if posts := self.play.posts_with("Sources"):
            self.play.place = (post := self.pick(posts[-4:])).channel
            await self.office.click(self.play.person, post, "Sources")

    async def look(self):
        """Lists, suggestions, refusals, and the examples that a bare mention gets."""
        office, person, place = self.office, self.play.person, self.play.place
        for path, option in (
            ("docs list", "collection"),
            ("docs remove", "name"),
            ("docs add", "collection"),
            ("docs sync", "collection"),
            ("audit", "tool"),
            ("permissions allow", "tool"),
        ):
            self.play.overhear(" ".join(await office.autocomplete(person, path, option, "mark", place)))
        await office.command(person, "docs list", place)
        await office.command(person, "docs list", place, collection="mark")
        await office.command(person, "docs sync", place, collection="mark")
        await office.admin("docs sync", collection=self._collection)
        await office.command(person, "tools", place)
        await office.mention(person, "", place)
