import pytest

from demo.model import Say
from demo.standin import Hold
from tests.automations.desk import automate, ended, fire, make_due
from tests.servers import temporal_server


@pytest.mark.slow
async def test_a_restart_before_during_or_after_an_occurrence_gives_exactly_one_message(install, tmp_path):
    serving = await install.start()
    seats = before, reading, sending, after = [install.member() for _ in range(4)]
    tasks = ["reminder", "recap", "reminder", "reminder"]
    ids = [
        await automate(install, seat, task=task, text="Once") for seat, task in zip(seats, tasks, strict=True)
    ]
    install.repo.open_issue("Just one")
    install.model.on("Write the recap.", Say('{"summary": "Once"}'))
    known = [len(seat.bot_messages) for seat in seats]

    await fire(install, ids[3])
    at_github = install.github.inject("list_releases", Hold())
    at_telegram = install.telegram.inject("sendMessage", Hold(after=True))
    due = {2: await make_due(install, ids[2]), 1: await make_due(install, ids[1])}
    await at_github.reached.wait()
    await at_telegram.reached.wait()
    await serving.kill()
    at_github.released.set()
    at_telegram.released.set()
    due[0] = await make_due(install, ids[0])

    # Two workers take over, on a Temporal that has never heard of any of it, as after a restore.
    (folder := tmp_path / "temporal").mkdir()
    async with temporal_server(folder) as address:
        workers = [await install.spawn("worker", TEMPORAL_ADDRESS=address) for _ in range(2)]
        states = [(await ended(install, ids[number], due[number]))["state"] for number in range(3)]
        await install.idle()
        for worker in workers:
            await worker.kill()

    assert states == ["delivered", "delivered", "uncertain"]
    for seat, count in zip((before, reading, sending, after), known, strict=True):
        assert sum("Once" in message.text for message in seat.bot_messages[count:]) == 1
    assert len(install.model.calls_about("Write the recap.")) == 1
    assert len(await install.sql("SELECT FROM occurrences")) == 4
    assert len(await install.sql("SELECT FROM automations WHERE next_at > now()")) == 4
