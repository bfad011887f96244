"""`deskhand directory clear` asks first."""

from tests.office import PHONE


async def test_the_terminal_asks_before_it_clears_the_directory(hr_office):
    status, _, asked = await hr_office.run("directory", "clear")
    assert status == 1 and "2 people" in asked and PHONE.encode() in hr_office.database_bytes
    assert (await hr_office.run("directory", "clear", "--yes"))[:2] == (0, "Erased 2 people.\n")
    assert PHONE.encode() not in hr_office.database_bytes
