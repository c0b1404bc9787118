"""How a route gets the running installation."""

from typing import Annotated

from fastapi import Depends, Request

from activities.desk import Desk


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


CurrentDesk = Annotated[Desk, Depends(_desk)]
