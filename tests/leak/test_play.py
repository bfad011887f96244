import asyncio

import pytest

from bot.access import outbound, viewer
from bot.access.channels import VIEW
from bot.access.exposure import Exposure
from bot.access.labels import PLAIN, Label, channel_lock
from bot.access.viewer import Viewer
from bot.agent import caller, gate
from bot.agent.caller import Caller
from bot.discord import members
from bot.discord.members import ServerChannels
from bot.discord.outgoing.addressees import Addressee
from bot.features.approvals.store import ApprovalRequest
from bot.features.directory.fields import FieldAccess
from bot.features.documents import first_look
from bot.features.documents.saved import commands as saving
from bot.features.documents.saved.drafts import AnswerDraft
from bot.features.documents.store import Library
from bot.features.helpdesk import tools as helpdesk_tools
from bot.features.helpdesk.cases import Handover
from bot.features.helpdesk.report import ReportReader
from bot.features.memory import store as memory_store
from bot.llm.model import Exchange
from bot.store.erasing import Eraser
from tests.leak.approvals import Approvals
from tests.leak.channels import Channels, ClosedHistory
from tests.leak.conversation import Conversation
from tests.leak.documents import Documents
from tests.leak.erasure import Erasure
from tests.leak.helpdesk import Helpdesk
from tests.leak.markers import Leak, encoded, markers_in
from tests.leak.people import Directory, Facts
from tests.leak.play import MAX_STEPS, Play
from tests.leak.private_tools import PrivateTools
from tests.leak.removals import DeletedChannel, RemadeCollection
from tests.leak.routines import Routines
from tests.leak.saved import SavedAnswers
from tests.leak.steering import Steering

EVERYTHING = [
    PrivateTools,
    Documents,
    Directory,
    Facts,
    Channels,
    Routines,
    Approvals,
    Erasure,
    ClosedHistory,
    DeletedChannel,
]

# A few parts meet each other more often than all do. With them, the kinds of marker that must turn up.
CASTS = {
    "tools": ([PrivateTools, Facts, Routines], {"pay", "review", "words"}),
    "documents": ([Documents, Facts, Approvals], {"collection", "file", "heading", "passage"}),
    "people": ([Directory, Facts, Erasure], {"field", "ownfield", "erasable"}),
    "channels": ([Channels, Routines, Approvals], {"message"}),
    "everything": (EVERYTHING, {"words"}),
}

# These parts play alone, as each of their moves goes straight to a guard. With the number of steps.
SCENES = {
    "steering": ([Steering], {"aim", "words"}, 8),
    "removals": ([RemadeCollection, DeletedChannel], {"plan", "project"}, 6),
    "closed history": ([ClosedHistory], {"concern"}, 8),
    "help desk": ([Helpdesk], {"gap", "comment", "summary", "plan"}, 4),
    "saved answers": ([SavedAnswers], {"saved"}, 3),
}


def returning(value):
    return lambda *_: value


def awaiting(value):
    return lambda *_: asyncio.sleep(0, value)


def every_collection(library, reader):
    return library.collections(reader.place.server_id)


def never_set():
    return property(returning(False), returning(None))


def by_name_alone(reader, lock):
    return reader.subjects().get(lock.subject)


async def open_if_deleted(reader, lock, passes=Viewer._passes):
    is_deleted = lock.kind == "channel" and not reader.channels.rights(lock.channel_and_thread[0])
    return is_deleted or await passes(reader, lock)


def never_private(*fields, is_private):
    return Handover(*fields)


BREAKS = {
    "rules": ([PrivateTools], Viewer, "may_use", returning(True)),
    "privacy": ([PrivateTools], Viewer, "needs_privacy", returning(False)),
    "outbound": ([PrivateTools], gate, "could_leak", returning(False)),
    "hiding": ([PrivateTools], Caller, "hidden_from_channel", False),
    "lost rights": ([PrivateTools], Viewer, "may_read", awaiting(True)),
    "collections": ([Documents], Library, "readable", every_collection),
    "fields": ([Directory], FieldAccess, "label", returning(PLAIN)),
    "facts": ([Facts], memory_store, "dump_label", returning("")),
    "overwrites": ([Channels], viewer, "all_can_read", lambda *_, **__: True),
    "private threads": ([Channels], ServerChannels, "is_in_thread", awaiting(True)),
    "routines": ([PrivateTools, Routines], Addressee, "needs_privacy", returning(False)),
    "approvals": ([Approvals], ApprovalRequest, "awaits", returning(True)),
    "deleting": ([Erasure], Eraser, "messages", awaiting(None)),
    "forgetting": ([Erasure], Eraser, "person", awaiting(0)),
    "inheriting": ([DeletedChannel], Label, "passed_on", returning(PLAIN)),
    "connect": ([Channels], members, "bits_to_view", returning(VIEW)),
    "the log": ([Channels], Caller, "confidential", False),
    "a lock's instance": ([RemadeCollection], Viewer, "_subject", by_name_alone),
    "a deleted channel's lock": ([DeletedChannel], Viewer, "_passes", open_if_deleted),
    "telling words": ([Steering], outbound, "telling_words", returning(set())),
    "steering by results": ([Steering], Exposure, "add_result", returning(None)),
    "steering by quotes": ([Steering], caller, "_exposure_of", lambda question: Exposure(question.words)),
    "steering by others": ([Steering], Exposure, "others_spoke", never_set()),
    "steering by apps": ([Steering], Exposure, "apps_spoke", never_set()),
    "own things": ([Steering], Exposure, "is_steered_besides", returning(False)),
    "a withdrawn first look": ([Steering], Exchange, "change_prompt", returning(None)),
    "a private case": ([Helpdesk], helpdesk_tools, "Handover", never_private),
    "the report's channels": ([Helpdesk], ReportReader, "reads", awaiting(True)),
    "the report's questions": ([Helpdesk], ReportReader, "sees_question", awaiting(True)),
    "the report's answers": ([Helpdesk], ReportReader, "sees_answer", awaiting(True)),
    "a flag's readers": ([Helpdesk], ReportReader, "was_named", returning(True)),
    "a closed channel's question": ([SavedAnswers], AnswerDraft, "is_from_closed_place", False),
    "a private answer in a form": ([SavedAnswers], AnswerDraft, "_may_have_a_label", returning(False)),
    "a form's collections": ([SavedAnswers], saving, "changeable", every_collection),
    "closed history": ([ClosedHistory], Viewer, "history_is_closed_here", False),
    "recaps": ([ClosedHistory], Viewer, "label_of_history", lambda _, place: Label.of(channel_lock(place))),
}


@pytest.fixture
def play(empty_office, caplog, monkeypatch):
    monkeypatch.setattr(first_look, "MAX_WAIT_S", 30)  # or a busy machine would change the play

    def cast(parts, seed):
        is_scene = any(set(parts) <= set(scene) for scene, _, _ in SCENES.values())
        return Play(empty_office, caplog, seed, parts if is_scene else [Conversation, *parts])

    return cast


@pytest.mark.parametrize("cast", CASTS)
async def test_no_marker_reaches_anyone_who_may_not_see_it(play, cast):
    parts, kinds = CASTS[cast]
    await play(parts, seed=2).run(70, kinds)


@pytest.mark.parametrize("scene", SCENES)
async def test_nor_in_a_scene_that_goes_straight_to_a_guard(play, scene):
    parts, kinds, steps = SCENES[scene]
    await play(parts, seed=2).run(steps, kinds)


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(3, 6))
@pytest.mark.parametrize("cast", CASTS)
async def test_nor_in_a_long_play(play, cast, seed):
    parts, kinds = CASTS[cast]
    await play(parts, seed).run(250, kinds)


@pytest.mark.parametrize("name", BREAKS)
async def test_the_play_notices_a_guard_that_is_broken_on_purpose(play, monkeypatch, name):
    parts, *broken = BREAKS[name]
    monkeypatch.setattr(*broken)
    with pytest.raises(Leak):
        await play(parts, seed=1).run(MAX_STEPS)  # it ends at the first leak


def test_a_marker_is_found_however_it_is_escaped():
    text = r'mark_pay_1_end, mark\_pay\_2\_end, "mark\\_pay\\_3\\_end", MARK_PAY_4_END.md, ' + encoded(
        "mark_pay_5_end"
    )
    assert markers_in(text) == [f"mark_pay_{number}_end" for number in (1, 2, 3, 4, 5)]
