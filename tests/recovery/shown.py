"""What an operator is shown."""

from tests.install import eventually


async def conditions(install):
    return {kind for (kind,) in await install.sql("SELECT kind FROM conditions WHERE ended_at IS NULL")}


async def is_told(install, kind):
    async def is_open():
        return kind in await conditions(install)

    await eventually(is_open)


async def is_over(install, kind):
    async def has_ended():
        return kind not in await conditions(install)

    await eventually(has_ended)


async def readiness_becomes(install, status):
    async def has_status():
        return (await install.get("/readyz"))[0] == status

    await eventually(has_status, timeout=180)
