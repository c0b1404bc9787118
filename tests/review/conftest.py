import pytest

from infra.review.ocr import fetch_ocr
from tests.github.team import Team
from tests.review.pulls import FILES


@pytest.fixture(scope="session")
async def ocr():
    """Fetched here, so that no test's patience is spent on the download."""
    return await fetch_ocr(print)


@pytest.fixture
async def team(repodesk, ocr):
    team = await Team.create(repodesk, FILES)
    team.name = f"@{team.app.slug}"
    return team
