"""All that approvals add. Only Discord can ask anyone, so the terminal has just their tables."""

from bot.agent.core import Core
from bot.features.approvals.store import ApprovalRequests, ApprovalRules
from bot.features.base import Feature


class ApprovalsFeature(Feature):
    def __init__(self, core: Core) -> None:
        self.rules, self.requests = ApprovalRules(core.store.db), ApprovalRequests(core.store.db, core.timer)
        self.records = [self.rules, self.requests]
