"""Wires `repodesk mcp`: a desk on the running installation's database, which starts no work of its own."""

from cli.storage import running_database
from cli.terminal import run
from infra.logs import configure_logs
from infra.settings import Settings
from models.failures import Problem


def serve(user_id: int | None, workspace: str | None) -> None:
    settings = Settings.load()
    configure_logs(quiet=True)
    # It never starts the embedded database: an editor would then keep `repodesk serve` from starting.
    if (url := running_database(settings)) is None:
        raise Problem("RepoDesk is not running. Start `repodesk serve` first.")
    user_id = user_id or next(iter(settings.telegram_allowed_users), None)
    run(_serve(settings, url, user_id, workspace), until_stopped=True)


async def _serve(settings: Settings, url: str, user_id: int | None, workspace: str | None) -> None:
    from temporalio.client import Client

    from activities.catalog import Catalog
    from activities.desk import open_desk
    from api.mcp_server import serve_stdio
    from infra.db.database import open_database
    from infra.db.migrate import check_migrated
    from infra.temporal.jobs import Jobs

    never_used = await Client.connect("127.0.0.1:0", lazy=True)
    async with open_database(url) as db:
        await check_migrated(db)
        jobs = Jobs(db, never_used, settings.temporal_task_queue)
        async with open_desk(settings, Catalog([]), db, jobs) as desk:
            await serve_stdio(desk, user_id, workspace)
