"""Reminders and scheduled questions that hold whatever the model heard, and run under later rights."""

import time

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
        sql = """SELECT id, author_id, conversation_id FROM reminders WHERE ended = '' AND due <= ?
                 ORDER BY question_id, asks, text"""
        if routines := office.sql(sql, tomorrow + 1):
            routine_id, *where = self.pick(routines)
            self.play.turn_to(*where)
            await office.close()
            office.sql("UPDATE reminders SET due = ? WHERE id = ?", int(time.time()) - 1, routine_id)
            await office.open()
            await office.until(
                lambda: not office.sql("SELECT 1 FROM reminders WHERE id = ?", routine_id), "a run"
            )
