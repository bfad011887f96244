from bot.health import Cause, Health


def test_a_cause_keeps_its_last_failure_and_only_a_change_wakes_the_alerts():
    health, sync = Health(), Cause("syncs", "handbook", server_id=7)
    health.failing(sync, "sync.refused", status=403)
    health.changed.clear()
    health.failing(sync, "sync.refused", status=500)
    assert not health.changed.is_set()

    health.working(sync)
    assert health.changed.is_set()
    assert not health.states[sync].is_failing
    assert health.states[sync].last_failure.values == {"status": 500}
