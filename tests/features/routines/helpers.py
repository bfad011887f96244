import time

from tests.office import call


def pings(office):
    return [post for post in office.bot_posts() if post.text.startswith("⏰")]


def dms_to(office, person):
    return [post for post in office.bot_posts() if post.channel.recipient is person]


async def remind(office, person, channel=None, **arguments):
    """Returns the question with which it was set."""
    office.will(call("set_reminder", **{"text": "water the fern", "when": "PT1H"} | arguments))
    question = await office.mention(person, "remind me", channel)
    await office.settle()
    return question


async def confirmed(office, person, tool_call, channel=None):
    """Returns the answer."""
    office.will(tool_call)
    question = await office.mention(person, "set it up", channel)
    await office.click(person, await office.button("Confirm"), "Confirm")
    return await office.reply_to(question)


async def restart_overdue(office, by_s=60, **settings):
    await office.close()
    office.sql("UPDATE reminders SET due = ?", int(time.time()) - by_s)
    await office.open(**settings)


async def make_due(office, by_s=60, **settings):
    """As if the bot had been down until after everything fell due. Returns once all has run."""
    await restart_overdue(office, by_s, **settings)
    waiting = "SELECT 1 FROM reminders WHERE due <= ? OR ended != ''"
    await office.until(lambda: not office.sql(waiting, time.time()), "the delivery")
    await office.settle()


def overdue(office, owner, channel, count, asks=False):
    office.sql(
        """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
           INSERT INTO reminders (server_id, conversation_id, channel_id, author_id, due, text, language,
               private, label, asks) SELECT ?, ?, ?, ?, ?, 'task ' || i, 'en', 0, '', ? FROM n""",
        *(count, office.server.id, channel.id, channel.id, owner.id, int(time.time()) - 1, asks),
    )


async def confirm_in_private(office, person):
    stub = await office.button("Review")
    review = await office.click(person, stub, "Review")
    await office.until(lambda: review.original.buttons, "the form")
    await office.push(person, review.original, "Confirm")
