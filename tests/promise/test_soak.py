"""The soak of `bench/soak`, short, with every kind of request and of fault crowded into a few seconds."""

from bench.soak.mishaps import Trouble
from bench.soak.requests import Ending
from bench.soak.run import Plan, soak
from bench.soak.strikes import Blow


async def test_through_every_fault_nothing_is_lost_repeated_or_billed_wrongly(tmp_path):
    report = await soak(tmp_path, Plan(count=80))

    assert not report.broken_promises, report
    assert report.accepted == 80
    assert report.endings[Ending.ANSWERED] > 40, report
    assert report.spend.billed > 0 < report.spend.metered_unknown
    assert set(report.mishaps) == set(Trouble)
    assert {strike.blow for strike, _ in report.strikes if strike.over_at} == set(Blow)
