from bot.features.helpdesk import cases


async def asks(office, person, text, channel=None):
    """Writes with no mention. Returns the answer, or None."""
    return await office.reply_to(await office.say(person, text, channel or office.help))


def pings_of(office, role):
    return [post for post in office.bot_posts() if role in post.pinged]


async def report(office, person, where=None, **values):
    asked = await office.slash(person, "helpdesk report", where, **values)
    await office.settle()
    return "\n".join(post.text for post in office.bot_posts(asked.id))


async def a_day_passes(office, monkeypatch):
    """The bot is down meanwhile."""
    monkeypatch.setattr(cases, "REMIND_AFTER_S", 0)
    await office.open()
    await office.until(
        lambda: not office.sql("SELECT 1 FROM help_cases WHERE NOT solved AND NOT reminded"), "it"
    )
