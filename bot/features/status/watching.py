"""Reports on the parts that do not report themselves: the models, extensions, the disk and budgets."""

from bot.agent.hooks import FinishedTurn, Hooks
from bot.agent.profiles import Profiles
from bot.config.settings import Settings
from bot.health import Cause
from bot.llm.types import Failure
from bot.store.database import DISK
from bot.store.servers import Server
from bot.store.store import Store
from tools.registry import Registry

LOOK_EVERY_S = 2
BUDGETS_EVERY_S = 30  # for a new day or a new limit; each turn checks its own server's
# A model may refuse one question and answer the rest. It is out when it refuses so many people in a row.
REFUSED_PEOPLE = 3

MODEL, FALLBACK = Cause("model"), Cause("fallback")


class Watcher(Hooks):
    def __init__(self, settings: Settings, store: Store, profiles: Profiles, registry: Registry) -> None:
        self.own_causes = [MODEL, DISK, *([FALLBACK] if settings.fallback_model else [])]
        self._store, self._health = store, store.db.health
        self._profiles = profiles
        self._registry = registry
        self._refused: dict[Cause, set[int]] = {MODEL: set(), FALLBACK: set()}

    async def after_turn(self, turn: FinishedTurn) -> None:
        asker_id = turn.question.person.id
        self._report_model(MODEL, turn.fell_back_after or turn.failure, asker_id)
        if turn.fell_back_after:
            self._report_model(FALLBACK, turn.failure, asker_id)
        await self.check_budget(turn.question.server)

    async def look(self) -> None:
        for source in self._registry.sources:
            cause = Cause("plugins" if source.startswith("plugins/") else "mcp", source)
            if source in self._registry.problems:
                self._health.failing(cause, f"fault.{cause.part}")
            else:
                self._health.working(cause)
        if (disk := self._health.states.get(DISK)) and disk.is_failing:
            await self._store.db.try_disk()

    async def check_budgets(self) -> None:
        for server in list(self._store.servers.known.values()):
            await self.check_budget(server)

    async def tokens_today(self, server: Server) -> int:
        return await self._store.usage.tokens_on(server.id, self._profiles.server_day(server))

    async def check_budget(self, server: Server) -> None:
        cause, budget = Cause("budget", server_id=server.id), server.settings.daily_tokens
        if budget and await self.tokens_today(server) >= budget:
            self._health.failing(cause, "fault.budget")
        elif budget or cause in self._health.states:
            self._health.working(cause)

    def _report_model(self, cause: Cause, failure: Failure | None, asker_id: int) -> None:
        refused = self._refused[cause]
        if not failure:
            refused.clear()
            self._health.working(cause)
        elif failure in ("refused", "empty"):
            refused.add(asker_id)
            if len(refused) >= REFUSED_PEOPLE:
                self._health.failing(cause, "fault.refused")
        elif failure != "too_long":
            self._health.failing(cause, f"fault.{failure}")
