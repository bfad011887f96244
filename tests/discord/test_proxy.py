async def test_rest_the_gateway_interactions_and_downloads_all_take_the_proxy(empty_office, monkeypatch):
    """The rig plays the proxy. The name does not resolve, so nothing gets through without it."""
    office = empty_office
    monkeypatch.setenv("http_proxy", f"http://{office.discord_host}")
    monkeypatch.setenv("no_proxy", "")
    office.discord_host = "discord.test"
    await office.open()
    assert (await office.ask(office.bob, "read this", files={"a.txt": b"INSIDE"})).text == "ok"
    assert "INSIDE" in office.prompt.text
    assert (await office.command(office.bob, "ask", question="hi")).text.endswith("ok")
