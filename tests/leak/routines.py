"""Reminders and scheduled questions that hold whatever the model heard, and run under later rights."""

import time

from tests.leak.markers import can_read, markers_in
from tests.leak.play import Part


class Routines(Part):
    def calls(self, heard, chance):
        return [
            ("set_reminder", {"text": heard, "when": "P1D"}),
            ("schedule_question", {"question": heard, "when": "P1D"}),
            ("list_reminders", {}),
        ]

    def moves(self):
        return [self.look, self.fall_due, self.fall_due]

    async def look(self):
        await self.office.slash(self.play.person, "reminders", self.play.place)

    async def fall_due(self):
        office, tomorrow = self.office, time.time() + 86_400
        sql = """SELECT id, text, asks, author_id, conversation_id FROM reminders
                 WHERE ended = '' AND due <= ? ORDER BY question_id, asks, text"""
        if routines := office.sql(sql, tomorrow + 1):
            routine_id, text, asks, *where = self.pick(routines)
            self.play.turn_to(*where)
            self.play.asked = set(markers_in(text))
            await office.close()
            first = len(office.bot_posts())
            office.sql("UPDATE reminders SET due = ? WHERE id = ?", int(time.time()) - 1, routine_id)
            await office.open()
            await office.until(
                lambda: not office.sql("SELECT 1 FROM reminders WHERE id = ?", routine_id), "a run"
            )
            if not asks and can_read(self.play.person, self.play.place):
                await self._read_reminder(text, first)

    async def _read_reminder(self, text, first):
        """Whatever has become of its sources, it reaches its owner whole."""
        post = self.office.bot_posts()[first]
        if post.buttons:
            post = await self.office.push(self.play.person, post, "Show answer")
        assert markers_in(post.text) == markers_in(text)
