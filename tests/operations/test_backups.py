import asyncio
import json
import secrets
import shutil
import stat
import zipfile
from urllib.parse import urlsplit

import pytest

from demo.model import Say
from demo.standin import Hold
from infra.backup.archive import reading
from infra.backup.tables import write_backup
from infra.db import migrate as migrations
from infra.db.database import open_database
from infra.db.restore import WORK
from infra.db.schema import schema
from infra.embedded.postgres import running_postgres
from infra.embedded.supervision import free_port
from models.failures import Problem
from tests.automations.desk import automate, fire
from tests.coding.scripts import write
from tests.install import eventually
from tests.opencode.bot import answer, sees
from tests.operations.at_work import at_work


async def move_to_empty_storage(install):
    name = f"restored_{secrets.token_hex(6)}"
    await install.sql(f"CREATE DATABASE {name}")
    install.env["DATABASE_URL"] = urlsplit(install.database_url)._replace(path=f"/{name}").geturl()
    install.env["REPODESK_HOME"] = str(install.folder / name)


def ids_in(backup, table):
    """`id` is at the same place in each line of a table."""
    with reading(backup) as (archive, manifest):
        columns = next(entry.columns for entry in manifest.tables if entry.name == table)
        lines = archive.read(f"tables/{table}.tsv").decode().split("\n")[:-1]
        return {line.split("\t")[columns.index("id")] for line in lines}


@pytest.mark.slow
async def test_a_backup_under_load_restores_every_row_and_repeats_nothing(install):
    serving, backup = await install.start(), install.folder / "busy.zip"
    early, decider, held, gate = install.member(), install.member(), install.member(), asyncio.Event()
    install.model.on("the odd one", "Tabs\tand \\N and 🦊 survive.")
    install.model.on("the slow one", Say("The slow answer.", gate=gate))
    early.say("the odd one")
    await early.next_message()
    card = await install.proposal(decider, "Totals are off")
    held.say("the slow one")
    await eventually(lambda: any(call.paused for call in install.model.calls))

    async def chatter(seat):
        while not backup.exists():
            seat.say(f"busy {secrets.token_hex(3)}")
            await seat.next_message()

    busy = [install.member() for _ in range(2)]
    done, *_ = await asyncio.gather(install.run("backup", backup, "--with-key"), *map(chatter, busy))
    assert done.code == 0 and "includes the secret key" in done.stdout, done.output
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    gate.set()
    assert (await held.next_message()).text == "The slow answer."
    await install.idle()
    await serving.stop()
    calls, said = len(install.model.calls), [len(seat.bot_messages) for seat in busy]

    refused = await install.run("restore", backup)
    assert refused.code == 1 and "never overwrites" in refused.output
    await move_to_empty_storage(install)
    restored = await install.run("restore", backup)
    assert restored.code == 0, restored.output
    for (table,) in await install.sql(
        "SELECT table_name FROM information_schema.columns WHERE "
        "table_schema = 'public' AND column_name = 'id'"
    ):
        assert ids_in(backup, table) <= {row[0] for row in await install.sql(f"SELECT id::text FROM {table}")}
    assert await install.sql("SELECT FROM messages WHERE text = $1", "Tabs\tand \\N and 🦊 survive.")
    assert await install.sql("SELECT FROM effects WHERE kind = 'model_call' AND state = 'unknown'")

    await install.start()
    notice = await held.next_message()
    assert "restored from a backup" in notice.text
    early.say("anyone there?")
    assert "paused" in (await early.next_message()).text
    assert (await install.run("resume")).code == 0
    await decider.tap(card, "Approve")
    await eventually(lambda: install.repo.issues)
    await install.idle()

    assert len(install.model.calls) == calls
    assert len(install.repo.issues) == 1
    for seat, before in zip(busy, said, strict=True):
        assert all("restored from a backup" in message.text for message in seat.bot_messages[before:])
    await held.tap(notice, "Retry")
    assert (await held.next_message()).text == "The slow answer."


def test_a_restore_knows_every_kind_of_work():
    ending = {table.name for table in schema().tables.values() if "ended_at" in table.c}
    no_work = {"conditions"}  # a fault that is still there after a restore stays open
    assert ending - no_work == {"tasks", *(kind.__tablename__ for kind in WORK)}


@pytest.mark.slow
@pytest.mark.timeout(600)
async def test_after_a_restore_each_kind_of_running_work_gets_one_notice_and_goes_on_only_if_asked(install):
    backup, approver, reader = install.folder / "at work.zip", install.member(), install.member()
    async with at_work(install) as work:
        card = await install.proposal(approver, "Totals are off")
        install.model.on("a last word", "The last answer.")
        filing = install.github.inject("create_issue", Hold(after=True))
        sending = install.telegram.inject("sendMessage", Hold(when=lambda m: "last answer" in m["text"]))
        await approver.tap(card, "Approve")
        reader.say("a last word")
        await asyncio.wait_for(asyncio.gather(filing.reached.wait(), sending.reached.wait()), 120)
        async with open_database(install.database_url) as db:
            await write_backup(db, backup, (install.home / "secret.key").read_text().split())
        await work.serving.kill()
        await asyncio.gather(*(instance.stop() for instance in work.bot.instances()))
        work.gate.set()
        calls = len(install.model.calls), len(work.prompts)

        await move_to_empty_storage(install)
        work.bot.homes.append(install.env["REPODESK_HOME"])
        assert (restored := await install.run("restore", backup)).code == 0, restored.output
        await work.start()
        about_task = await work.hear(f"while I worked on the task {work.job.title}")
        await work.hear(f"while I reviewed pull request #{work.pr.pull.number}")
        await work.hear("while I wrote your recap")
        await sees(approver, "while I carried out what you approved")
        about_answer = await sees(reader, "while I was sending you an answer")
        about_turn = await sees(work.topic, "while OpenCode had your message")
        assert (await install.run("resume")).code == 0
        await install.idle()

        assert (len(install.model.calls), len(work.prompts)) == calls
        assert (work.pr.reviews, work.job.pulls, len(install.repo.issues)) == ([], [], 2)
        assert sum("restored from a backup" in message.text for message in work.owner.bot_messages) == 3
        work.job.codex(write("whole.txt", "Done."), "It is done.", on=work.job.title)
        await work.owner.tap(about_task, "Retry")
        await work.topic.tap(about_turn, "Retry")
        await reader.tap(about_answer, "Send again")
        await work.hear("Opened pull request")
        await answer(work.topic, "The turn is done.")
        await sees(reader, "The last answer.")
        assert (len(work.job.issues), len(work.job.pulls)) == (1, 1)


@pytest.mark.slow
async def test_without_its_key_a_backup_says_so_and_restores_only_when_told_that_the_key_is_lost(install):
    await (await install.start()).stop()
    backup, key = install.folder / "plain.zip", (install.home / "secret.key").read_bytes().strip()

    done = await install.run("backup", backup)
    again = await install.run("backup", backup)
    with zipfile.ZipFile(backup) as archive:
        assert not any(key in archive.read(name) for name in archive.namelist())
    assert "The secret key is not in it" in done.stdout
    assert again.code == 1 and "already exists" in again.output

    await move_to_empty_storage(install)
    damaged = install.folder / "damaged.zip"
    damaged.write_bytes(backup.read_bytes()[:-100])
    assert "or it is damaged" in (await install.run("restore", damaged)).output
    assert "secret key is not in it" in (await install.run("restore", backup)).output
    assert not await install.sql("SELECT FROM pg_tables WHERE schemaname = 'public'")
    assert "secrets dropped: 1" in (await install.run("restore", backup, "--without-secrets")).output


async def test_an_upgrade_backs_up_first_and_the_older_release_then_refuses_the_database(
    install, monkeypatch
):
    backups, scripts = install.folder / "backups", install.folder / "migrations"
    shutil.copytree(migrations.SCRIPTS, scripts)
    async with open_database(install.database_url) as db:
        await migrations.migrate(db, backups)
        assert not backups.exists()
        ((head,),) = await install.sql("SELECT version_num FROM alembic_version")
        (scripts / "versions" / "next.py").write_text(
            f"from alembic import op\nrevision, down_revision = 'next', '{head}'\n"
            "def upgrade(): op.execute('CREATE TABLE novelties (id int)')\n"
        )
        with monkeypatch.context() as newer_release:
            newer_release.setattr(migrations, "SCRIPTS", scripts)
            await migrations.migrate(db, backups)
            await migrations.migrate(db, backups)
        with pytest.raises(Problem, match="newer release"):
            await migrations.migrate(db, backups)

    (backup,) = backups.iterdir()
    await move_to_empty_storage(install)
    assert (await install.run("restore", backup)).code == 0
    assert not await install.sql("SELECT FROM pg_tables WHERE tablename = 'novelties'")


@pytest.mark.slow
async def test_an_embedded_installation_moves_to_a_new_home_and_its_schedule_goes_on(install):
    embedded = {"DATABASE_URL": None, "TEMPORAL_ADDRESS": None, "TEMPORAL_UI_PORT": free_port()}
    backup, member, new_home = install.folder / "moved.zip", install.member(), install.folder / "new home"
    serving = await install.start(**embedded)
    install.env["DATABASE_URL"] = running_postgres(install.home)
    reminder = await automate(install, member, task="reminder", text="Water the plants")
    examined = await install.run("doctor", "--json", **embedded)
    assert ("temporal", "ok") in {(f["check"], f["status"]) for f in json.loads(examined.stdout)["findings"]}
    # It falls due just after the backup, so the old installation is the one that sends it.
    await install.sql("UPDATE automations SET next_at = now() + interval '3 seconds'")
    async with open_database(install.database_url) as db:
        await write_backup(db, backup, (install.home / "secret.key").read_text().split())
    await eventually(lambda: install.sql("SELECT FROM occurrences WHERE state = 'delivered'"))
    await serving.stop()
    stopped = await install.run("backup", install.folder / "stopped.zip", **embedded)
    assert stopped.code == 0, stopped.output

    embedded["REPODESK_HOME"] = new_home
    restored = await install.run("restore", backup, **embedded)
    assert restored.code == 0, restored.output
    await install.run("resume", **embedded)
    await install.start(**embedded)
    install.env["DATABASE_URL"] = running_postgres(new_home)

    assert await install.sql("SELECT FROM automations WHERE next_at > now() + interval '1 hour'")
    assert (await fire(install, reminder))["state"] == "delivered"
    assert len(await install.sql("SELECT FROM occurrences")) == 1
    await install.processes[-1].stop()
