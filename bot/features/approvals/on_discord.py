"""What approvals add on Discord."""

from bot.background import Chore
from bot.discord.parts import DiscordCore, DiscordPart
from bot.features.approvals.commands import ApprovalCommands
from bot.features.approvals.concluding import Concluder
from bot.features.approvals.deciding import Decider
from bot.features.approvals.feature import ApprovalsFeature
from bot.features.approvals.hooks import ApprovalHooks
from bot.features.approvals.ruling import ApprovalRuleCommands
from bot.features.approvals.submitting import Submitter

CHECK_MANAGERS_EVERY_S = 1800


def build(feature: ApprovalsFeature, discord: DiscordCore) -> DiscordPart:
    core, requests, addressees, notices = discord.core, feature.requests, discord.addressees, discord.notices
    decider = Decider(requests, core.gate, core.profiles, core.toolbox, discord.mcp, core.store, addressees)
    concluder = Concluder(requests, decider, addressees, notices)
    submitter = Submitter(discord.client, requests, decider, addressees, notices)
    core.timer.watch(concluder.due_by)
    return DiscordPart(
        [ApprovalRuleCommands(feature.rules), ApprovalCommands(requests, decider, concluder, addressees)],
        chores=[Chore(decider.end_those_without_manager, CHECK_MANAGERS_EVERY_S)],
        hooks=ApprovalHooks(feature.rules, requests, submitter),
    )
