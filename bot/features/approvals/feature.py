"""All that approvals add."""

from typing import TYPE_CHECKING

from bot.agent.core import Core
from bot.features.approvals.hooks import ApprovalHooks
from bot.features.approvals.store import ApprovalRequests, ApprovalRules
from bot.features.base import Feature

if TYPE_CHECKING:
    from bot.discord.parts import DiscordCore, DiscordPart


def build(core: Core) -> Feature:
    store = core.store
    rules, requests = ApprovalRules(store.db), ApprovalRequests(store.db)
    hooks = ApprovalHooks(rules)

    def on_discord(discord: "DiscordCore") -> "DiscordPart":
        from bot.discord.parts import DiscordPart
        from bot.features.approvals.commands import ApprovalCommands
        from bot.features.approvals.concluding import Concluder
        from bot.features.approvals.deciding import Decider
        from bot.features.approvals.ruling import ApprovalRuleCommands
        from bot.features.approvals.submitting import Submitter

        addressees, notices = discord.addressees, discord.notices
        decider = Decider(
            requests, core.gate, core.profiles, core.toolbox, store.servers, store.audit, addressees
        )
        concluder = Concluder(requests, decider, addressees, notices)
        hooks.submit = Submitter(discord.client, requests, addressees, notices).submit
        requests.on_due = discord.timer.look_by
        discord.timer.watch(concluder.due_by)
        return DiscordPart(
            [ApprovalRuleCommands(rules), ApprovalCommands(requests, decider, concluder, addressees)]
        )

    return Feature(records=[rules, requests], hooks=hooks, on_discord=on_discord)
