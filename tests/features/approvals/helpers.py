from tests.office import call

TOOLS = '''
    import pathlib
    from tools import File

    LEDGER = pathlib.Path(__file__).parent.parent / "ledger"

    @tool(public=True, writes=True, title="Order", timeout=30)
    def order(item: str, context: ToolContext) -> object:
        """Order an item."""
        with LEDGER.open("a") as ledger:
            ledger.write(f"{item} for {context.user_name}\\n")
        if item == "unicorn":
            raise ToolError("Out of stock.")
        time.sleep(20 if item == "glacier" else 0)
        return {"receipt": "R-77 @everyone", "copy": File("receipt.txt", "paid")}

    @tool(writes=True, title="Raise")
    def raise_pay(amount: int, context: ToolContext) -> str:
        """Raise the asker's pay."""
        order("raise", context)
        return "Now 98765."
'''


def order(item="stapler"):
    return call("order", item=item)


async def request(office, person, *replies, channel=None):
    """Asks in a channel and confirms. Returns the answer."""
    office.will(*replies or [order()])
    question = await office.mention(person, "please", channel)
    await office.click(person, await office.button("Confirm"), "Confirm")
    await office.settle()
    return next(post for post in office.bot_posts() if post.reply_to is question)


def posts(office):
    """The requests, as their approvers got them."""
    return [
        post
        for post in office.bot_posts()
        if "review_request" in str(post.requests[:1]) and "📝" in post.text
    ]


def news(office):
    return [post for post in office.bot_posts() if "there is news" in post.text]


async def concluded(office):
    """Returns what the asker was told last."""
    left = "SELECT id FROM approvals UNION SELECT id FROM approval_posts"
    await office.until(lambda: not office.sql(left), "the conclusion")
    return next(iter(news(office)[::-1]), None)


async def review(office, approver):
    return await office.push(approver, posts(office)[-1], "Review")


async def approve(office, approver, form=None):
    """Returns what the approver then sees."""
    form = form or await review(office, approver)
    await office.click(approver, form, "Approve")
    await office.settle()
    return form


async def import_staff(office, *rows):
    """Each row is a name, the manager's name, and a member or None."""
    lines = [f"{name},{manager},{member.id if member else ''}" for name, manager, member in rows]
    staff = "\n".join(["Name,Manager,Discord ID", *lines]).encode()
    report = await office.admin("directory import", file=("staff.csv", staff))
    if any(button["label"] == "Confirm" for button in report.buttons):
        await office.push(office.owner, report, "Confirm")
