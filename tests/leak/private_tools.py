"""Plugins with private results. Each result, and each file, is for the person it was fetched for."""

from tests.leak.play import Part
from tests.leak.rules import Ruled, Subject

PLUGIN = '''
    from tools import File

    @tool
    async def pay(number: int, note: str) -> str:
        """Private."""
        return f"mark_pay_{number}_end"

    @tool
    async def review(number: int, note: str) -> File:
        """Private, in a file."""
        return File("review.txt", f"mark_review_{number}_end")
'''


def private_call(play, subject, heard):
    """The model gives only the number of the marker that the tool will return."""
    marker = play.mark(subject.name, Ruled(subject=subject, fetched_for=play.person))
    return subject.name, {"number": int(marker.split("_")[2]), "note": heard}


class PrivateTools(Part):
    def __init__(self, play):
        super().__init__(play)
        self.office.plugin(PLUGIN, "private")
        self._tools = [Subject(play, "pay"), Subject(play, "review")]
        play.subjects += self._tools

    async def start(self):
        for tool, role in zip(self._tools, self.play.roles, strict=True):
            await tool.set_rule(role)

    def calls(self, heard, chance):
        return [private_call(self.play, tool, heard) for tool in (self._tools[0], *self._tools)]
