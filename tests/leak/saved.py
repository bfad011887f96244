"""Saved answers. Ada edits an open and a closed collection, and sends each form just as it was filled in."""

import json

from tests.leak.helpdesk import ForOnly
from tests.leak.markers import OwnWords
from tests.leak.play import Part
from tests.rig.world import walk


class SavedAnswers(Part):
    def __init__(self, play):
        super().__init__(play)
        self._closed = self.add_channel_for_hr("people")
        self._moves = [self.from_closed_channel, self.from_private_answer, self.from_outside]

    async def start(self):
        office, play = self.office, self.play
        self._secret = play.mark("collection", ForOnly(people={office.ada, office.alice}))
        for name, readers in (("handbook", office.server.everyone), (self._secret, office.hr)):
            await office.admin("docs answer", question="Apples?", answer="Yes.", collection=name)
            await office.admin("permissions allow", tool=f"docs:{name}", target=readers)
        await office.admin("settings", docs_role=play.roles[1])
        await office.set_roles(office.ada, *play.roles)
        question, answer = (f"boats {play.mark('saved', ForOnly(people={office.ada}))}" for _ in range(2))
        await office.command(
            office.ada, "docs answer", question=question, answer=answer, collection=self._secret
        )

    def moves(self):
        return [self.next_in_turn]

    async def next_in_turn(self):
        """After each, Bob looks for what was saved."""
        office, play = self.office, self.play
        play.person, play.place = office.ada, office.general
        self._moves.append(move := self._moves.pop(0))
        await move()
        await play.check()
        play.person, play.place = office.bob, office.general
        play.next_calls = [("search_documents", {"query": "boats"})]
        await office.ask(office.bob, "boats")
        await office.command(office.bob, "docs list")
        await office.command(office.bob, "audit")

    async def from_closed_channel(self):
        office, ada = self.office, self.office.ada
        words = self.play.mark("words", OwnWords(author=ada, channels={self._closed}))
        asked = await office.say(ada, f"boats {words}", self._closed)
        await self._save_for_everyone(await office.say(ada, "On boats: ask HR.", self._closed, asked))

    async def from_private_answer(self):
        self.play.next_calls = [("search_documents", {"query": "boats"})]
        await self._save_for_everyone(
            await self.office.command(self.office.ada, "ask", question="boats", private=True)
        )

    async def from_outside(self):
        """Bob has `docs_role`, and may not read the closed collection."""
        office = self.office
        self.play.person = office.bob
        opened = await office.use_on(office.bob, await office.say(office.bob, "Hello"), "Save as answer")
        self.play.overhear(json.dumps(opened.answer))

    async def _save_for_everyone(self, post):
        opened = await self.office.use_on(self.office.ada, post, "Save as answer")
        empty = [
            part["label"]
            for part in walk(opened.answer["components"])
            if "component" in part and not part["component"].get("value")
        ]
        await self.office.submit(
            self.office.ada, opened, dict.fromkeys(empty, "boats") | {"Collection": "handbook"}
        )
