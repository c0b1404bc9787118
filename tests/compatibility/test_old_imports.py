import importlib
import subprocess
import sys

import pytest

from models.compat.renamed import RENAMED
from tests.compatibility.snapshot import PACKAGES, ROOT, sources


@pytest.mark.parametrize(
    "program",
    [
        "import activities.seeing.logs; activities.seeing.logs.list_logs",
        "from activities.keeping import notices; notices.notices_of",
        "from models.coding import *; assert Standing.__name__ == 'TaskStatus' and Stage",
        "from models.budgets import Purse; assert Purse.__name__ == 'BudgetBalance'",
    ],
)
def test_a_released_program_runs_in_a_fresh_interpreter(program):
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode == 0


def test_an_old_path_is_the_same_module_so_that_patching_it_still_works():
    assert importlib.import_module("activities.chat.endings") is importlib.import_module(
        "activities.chat.outcome"
    )


def test_no_file_takes_a_released_path_that_leads_elsewhere():
    files = {module for module, _ in sources(*PACKAGES)}

    assert [old for old, new in RENAMED.items() if old in files and not new.startswith(f"{old}.")] == []
