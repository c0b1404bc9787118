"""Starts the real program with the `reporter` feature added to those that it discovers."""

from pathlib import Path

import activities
from tests import launch

_repodesk = launch.repodesk


def repodesk(*arguments):
    activities.__path__.append(str(Path(__file__).with_name("features")))
    _repodesk(*arguments)
