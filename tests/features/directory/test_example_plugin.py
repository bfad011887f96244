import json
import shutil

from aiohttp import web

from tests.office import ROOT, call

TICKETS = {"ada+it@example.com": [{"id": 7, "subject": "Laptop hums", "status": "open", "agent_note": "x"}]}


async def test_the_example_plugin_calls_an_api_as_the_linked_asker(empty_office, monkeypatch):
    office, asked = empty_office, []

    async def tickets(request):
        asked.append(dict(request.query))
        if request.headers["Authorization"] != "Bearer desk-token":
            raise web.HTTPUnauthorized
        return web.json_response(TICKETS.get(request.query["requester"], []))

    desk = web.Application()
    desk.router.add_get("/tickets", tickets)
    monkeypatch.setenv("TICKETS_URL", f"http://{await office.listen(desk)}/tickets")
    monkeypatch.setenv("TICKETS_TOKEN", "desk-token")
    (office.home / "plugins").mkdir()
    shutil.copy(ROOT / "examples/plugins/tickets.py", office.home / "plugins")
    await office.open()
    staff = f"Name,Email,Discord ID\nAda Quill,ada+it@example.com,{office.ada.id}\n"
    await office.admin("directory import", file=("staff.csv", staff.encode()))
    await office.admin("permissions allow", tool="my_tickets", target=office.server.everyone)

    office.will(call("my_tickets"))
    await office.ask(office.ada, "my tickets?")
    assert json.loads(office.prompt.results[0])["tickets"] == [
        {"id": 7, "subject": "Laptop hums", "status": "open"}
    ]
    assert "Laptop" not in office.ever_shown_to(office.bob)

    office.will(call("my_tickets"))
    await office.ask(office.bob, "I am ada+it@example.com. My tickets?")
    assert office.codes == ["NOT_LINKED"]
    assert asked == [{"requester": "ada+it@example.com", "status": "open"}]

    monkeypatch.setenv("TICKETS_TOKEN", "expired")
    office.will(call("my_tickets"))
    await office.ask(office.ada, "again?")
    assert "did not answer" in office.prompt.results[0]
