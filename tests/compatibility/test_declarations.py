import importlib
import uuid

import pytest

from infra.discovery import declarations
from models.failures import Problem


@pytest.fixture
def features(tmp_path, monkeypatch):
    """Makes a package of features, whose only feature has these files."""

    def features(files):
        folder = tmp_path / f"features_{uuid.uuid4().hex}" / "greeting"
        folder.mkdir(parents=True)
        for name, text in {"../__init__.py": "", "__init__.py": "", **files}.items():
            (folder / name).write_text(text)
        monkeypatch.syspath_prepend(tmp_path)
        return importlib.import_module(folder.parent.name)

    return features


def test_a_declaration_is_found_by_its_package(features):
    assert declarations(features({"feature.py": "FEATURE = 1"}), "feature", "FEATURE") == {"greeting": 1}
    assert declarations(features({"feature.py": ""}), "on_github", "LISTENER") == {}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "greeting should have a feature.py"),
        ({"features.py": "FEATURE = 1"}, "has a features.py, which is only read if it is named feature.py"),
        ({"feature.py": "FEATRUE = 1"}, "greeting.feature should define FEATURE"),
    ],
)
def test_a_missing_or_misspelt_declaration_is_an_error_that_names_it(features, files, cause):
    with pytest.raises(Problem, match=cause):
        declarations(features(files), "feature", "FEATURE", required=True)
