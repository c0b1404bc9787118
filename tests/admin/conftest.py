import pytest

from tests.admin.client import another_operator, new_user_id


@pytest.fixture
async def team(repodesk):
    """An empty workspace of a new operator's."""
    return await (await another_operator(repodesk)).new_workspace()


@pytest.fixture
def newcomer(repodesk):
    """Makes the private chat of someone whom no workspace knows."""
    return lambda name=None: repodesk.telegram.private(new_user_id(), name=name)
