"""Scheduled backups, their verification, and what a restore or a wrong clock does to schedules."""

import json
import os
import re
import time
import zipfile
from datetime import UTC, datetime, timedelta

import pytest

from infra.backup.schedule import SCHEDULED, BackupSeries
from infra.db import clock
from infra.db.database import open_database
from infra.source.locks import locked
from tests.automations.desk import automate, fire
from tests.install import eventually
from tests.opencode.bot import sees
from tests.operations.test_backups import move_to_empty_storage
from tests.recovery.shown import is_over, is_told

DAY = 86_400
DEFERRED = """
    INSERT INTO updates (id, created_at, bot_id, update_id, state, body)
    VALUES (gen_random_uuid(), now(), 1, 1, 'deferred', $1)
"""
DATE = re.compile(rb"\d{4}-\d\d-\d\d")


def old_backups(folder, *days):
    folder.mkdir(parents=True)
    paths = [folder / f"scheduled-2020010{number}-000000.zip" for number in range(len(days))]
    for path, age in zip(paths, days, strict=True):
        path.touch()
        os.utime(path, (time.time() - age * DAY,) * 2)
    return paths


def test_a_backup_that_a_wrong_clock_dated_next_year_neither_delays_nor_outlives_others(tmp_path):
    recent, _, _ = old_backups(tmp_path / "backups", 2, 3, -365)
    (by_hand := tmp_path / "backups" / "mine.zip").touch()
    series = BackupSeries(tmp_path / "backups", SCHEDULED)
    assert series.is_due(DAY) and not series.is_due(3 * DAY)
    series.rotate(keep=1)
    assert set(series.folder.iterdir()) == {recent, by_hand}


@pytest.mark.slow
@pytest.mark.timeout(420)
async def test_a_scheduled_backup_is_verified_and_its_restore_offers_what_fell_due_since(install):
    member, folder = install.member(), install.folder / "backups"
    (install.folder / "a file").touch()
    install.env |= {"BACKUP_EVERY_HOURS": 24, "BACKUP_KEEP": 2, "BACKUP_FOLDER": folder}
    serving = await install.start(BACKUP_FOLDER=install.folder / "a file" / "backups")
    await is_told(install, "old_backup")
    tomorrow = f"{datetime.now(UTC) + timedelta(days=1):%Y-%m-%d}"
    await automate(install, member, task="reminder", text="Call the bank", repeat="once", date=tomorrow)
    await automate(install, member, task="reminder", text="Water the plants")
    await install.idle()
    await serving.stop()
    waiting = member.chat.message_json(member.say("/issues"))
    install.telegram.feed.pending.clear()
    await install.sql(DEFERRED, json.dumps({"update_id": 1, "message": waiting}))
    kept, dropped = old_backups(folder, 2, 3)
    async with locked(folder / ".lock"):  # as an attempt that hangs would hold it
        serving = await install.start()
        await eventually(
            lambda: install.sql("SELECT FROM conditions WHERE detail = 'The newest is 2 days old.'")
        )
    await eventually(lambda: not dropped.exists())
    await is_over(install, "old_backup")
    await serving.stop()
    backup, older = BackupSeries(folder, SCHEDULED).newest_first()
    assert older == kept

    verified = await install.run("verify-backup")
    assert verified.code == 0 and f"{backup} restores" in verified.stdout, verified.output
    # Both reminders fall due after the backup: its copy of them is moved into the past.
    yesterday = f"{datetime.now(UTC) - timedelta(days=1):%Y-%m-%d}".encode()
    late = rewritten(backup, "automations", lambda rows: DATE.sub(yesterday, rows))
    short = rewritten(backup, "members", lambda rows: rows.partition(b"\n")[2])
    key = install.home / "secret.key"
    await move_to_empty_storage(install)
    install.env["REPODESK_SECRET_KEY"] = key.read_text().strip()
    assert "its table members should have" in (await install.run("restore", short)).output
    assert (await install.run("restore", late)).code == 0
    await install.run("resume")
    await install.start()

    await sees(member, "a message or tap from this chat was waiting")
    for text in ("Call the bank", "Water the plants"):
        notice = await sees(member, f"still to come: Reminder “{text}”")
        assert await member.tap(notice, "Run now") == "Running it now."
        await sees(member, f"Reminder: {text}")


def rewritten(backup, table, change):
    copy = backup.parent.parent / f"{table}.zip"
    with zipfile.ZipFile(backup) as source, zipfile.ZipFile(copy, "w") as target:
        for name in source.namelist():
            target.writestr(
                name, change(source.read(name)) if name == f"tables/{table}.tsv" else source.read(name)
            )
    return copy


@pytest.mark.slow
async def test_after_the_clock_was_a_year_ahead_a_daily_reminder_is_a_day_away_and_can_be_sent(repodesk):
    member = repodesk.member()
    reminder = await automate(repodesk, member, task="reminder", text="Water the plants")
    await repodesk.idle()
    next_time = "SELECT next_at FROM automations WHERE id = $1"
    expected = await repodesk.sql(next_time, reminder)
    await repodesk.sql("UPDATE pace SET message_at = message_at + 365 * 86400")
    await repodesk.sql("UPDATE automations SET next_at = next_at + interval '1 year' WHERE id = $1", reminder)

    await eventually(lambda: repodesk.sql(f"{next_time} AND next_at = $2", reminder, expected[0][0]))
    assert (await fire(repodesk, reminder))["state"] == "delivered"


@pytest.mark.slow
async def test_a_one_time_reminder_that_a_wrong_clock_skipped_is_due_again(repodesk):
    member, day = repodesk.member(), f"{datetime.now(UTC) + timedelta(days=3):%Y-%m-%d}"
    reminder = await automate(repodesk, member, task="reminder", text="Call", repeat="once", date=day)
    [(due,)] = await repodesk.sql("SELECT next_at FROM automations WHERE id = $1", reminder)
    missed = await fire(repodesk, reminder, ago=timedelta(hours=1))
    await repodesk.sql("UPDATE occurrences SET due_at = $2 WHERE id = $1", missed["id"], due)
    await repodesk.sql("UPDATE automations SET next_at = NULL WHERE id = $1", reminder)

    async with open_database(repodesk.database_url) as db, db.transaction() as tx:
        await clock.forget_early_misses(tx)

    assert await repodesk.sql("SELECT FROM automations WHERE id = $1 AND next_at = $2", reminder, due)
    assert not await repodesk.sql("SELECT FROM occurrences WHERE automation_id = $1", reminder)
