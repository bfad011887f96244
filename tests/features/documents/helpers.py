import json

from tests.office import call
from tests.rig.model import Reply
from tests.text.samples import pdf

HANDBOOK = b"# Handbook\n## Leave\nYou get 25 days of leave.\n## Laptops\nA laptop lasts three years.\n"
PAY = pdf("Signed by Qxwoodchuck.", "The salary band for engineers is zebrasecret.")
TRACE = b"woodchuck"  # of PAY, also in the index, which leaves out how a word begins


async def add(office, name, data, collection, person=None, **more):
    return await office.command(
        person or office.owner, "docs add", file=(name, data), collection=collection, **more
    )


async def result_of(office, person, tool, **arguments):
    office.will(call(tool, **arguments), Reply("ok"))
    await office.ask(person, "look it up")
    return json.loads(office.prompt.results[-1])


async def found(office, person, query, **more):
    result = await result_of(office, person, "search_documents", query=query, **more)
    return [passage["text"] for passage in result["passages"]]


async def answer(office, person, query, words):
    office.will(call("search_documents", query=query), Reply(words))
    return await office.ask(person, "tell me")
