import itertools

import pytest

from tests.install import OWNER

_topics = itertools.count(30_000)


@pytest.fixture
def in_topic(repodesk):
    """The owner's seat in a topic where nobody has spoken."""
    return repodesk.group.seat(OWNER, next(_topics))
