"""Requests that hold whatever the model heard. Confirming shows that to the approvers, and to nobody else."""

from tests.leak.play import Part
from tests.leak.private_tools import private_call
from tests.leak.rules import Subject

PLUGIN = '''
    @tool(public=True, writes=True)
    async def order(item: str) -> str:
        """Public."""
        return f"Ordered {item}"

    @tool(writes=True)
    async def bonus(number: int, note: str) -> str:
        """Private."""
        return f"mark_bonus_{number}_end"
'''


class Approvals(Part):
    def __init__(self, play):
        super().__init__(play)
        self.office.plugin(PLUGIN, "approved")
        self._bonus, self._role = Subject(play, "bonus"), play.roles[1]
        play.subjects.append(self._bonus)

    async def start(self):
        office = self.office
        await self._bonus.set_rule(office.hr)
        for tool in ("order", "bonus"):
            await office.admin("permissions approval", tool=tool, role=self._role, channel=office.general)

    def calls(self, heard, chance):
        return [("order", {"item": heard}), private_call(self.play, self._bonus, heard)]

    def moves(self):
        return [self.look, self.review, self.review]

    async def look(self):
        await self.office.slash(self.play.person, "approvals", self.play.place)

    async def review(self):
        """Everyone tries, and the first who gets the form decides."""
        office, play = self.office, self.play
        sql = """SELECT id, message_id, author_id, conversation_id
                 FROM approvals JOIN approval_posts USING (id)
                 ORDER BY conversation_id, author_id, tool, arguments"""
        if not (waiting := office.sql(sql)):
            return
        request_id, message_id, *where = self.pick(waiting)
        play.turn_to(*where)
        forms = {}
        for person in play.people:
            if person is not play.person and self._role in office.server.members[person]:
                play.excused[person] = play.confirmed
            forms[person] = await office.push(person, office.rest.posts[str(message_id)], "Review")
        if approver := next((person for person, form in forms.items() if form.buttons), None):
            clicked = await office.click(approver, forms[approver], self.pick(["Approve"] * 3 + ["Reject"]))
            if clicked.answer:
                await office.submit(approver, clicked, "No.")
            await office.until(
                lambda: not office.sql("SELECT 1 FROM approvals WHERE id = ?", request_id), "news"
            )
