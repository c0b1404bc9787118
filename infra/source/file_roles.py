"""Tells code from tests, documentation, data and vendored files, by their paths."""

import re
from enum import Enum
from functools import lru_cache


class Role(Enum):
    CODE = "code"
    TEST = "test"
    DOCS = "docs"
    EXAMPLE = "example"
    SETTINGS = "settings"
    VENDORED = "vendored"  # or generated


_PATHS = {
    Role.VENDORED: r"(^|/)(_?vendor(ed)?|third[_-]?party|node_modules|dist|deps|Pods|_*generated_*)/"
    r"|[.-]min\.|[.-]lock(\.\w+)?$|\.(map|svg|pot?|snap|sum|pb\.\w+|g\.\w+|generated\.\w+)$|_pb2\.pyi?$",
    Role.TEST: r"(^|/)(_*([\w.]+[._-])?[Tt]ests?_*|\w+Tests?|specs?|testdata|test[_-]\w+|fixtures?)/"
    r"|(^|/)(e2e/|__mocks__/|test[_-]|tests?\.|conftest\.)|[._-](tests?|spec|unittest)\.|[a-z]Tests?\.\w+$",
    Role.DOCS: r"(^|/)([Dd]ocs?|[Dd]ocumentation)/|\.(mdx?|markdown|rst|txt|r?doc|adoc)$"
    r"|(^|/)(README|CHANGE|HISTORY|NEWS|LICENSE|AUTHORS|NOTICE|ChangeLog)[^/]*$",
    Role.EXAMPLE: r"(^|/)(_?[Ee]xamples?|samples?|bench(es|marks?)?)/",
    Role.SETTINGS: r"\.(json|ya?ml|toml|xml|ini|cfg|csv|tsv|plist|properties|pbxproj|csproj|d\.ts|pyi)$"
    r"|(^|/)\.",
}
# Java's packages are folders: what is under src/main is no test or example, whatever it is called.
_PACKAGES = re.compile(r"(?<=src/main/).*/")
_ASKED_FOR = {
    Role.VENDORED: r"vendor\w*|third.party|generated|lock ?files?|translations?",
    Role.TEST: r"tests?|tested|specs|fixtures?",
    Role.DOCS: r"docs?|document(ation|ed)|readme|change ?log|release notes|guide|tutorial|licen[sc]e",
    Role.EXAMPLE: r"examples?|samples?|benchmarks?",
    Role.SETTINGS: r"ya?ml|toml|ci|workflows?|dependenc(y|ies)|config\w* files?|manifest|docker\w*|helm",
}
_PATH_PATTERNS = {role: re.compile(pattern) for role, pattern in _PATHS.items()}


@lru_cache(maxsize=2**15)
def role_of(path: str) -> Role:
    path = _PACKAGES.sub("", path)
    return next((role for role, pattern in _PATH_PATTERNS.items() if pattern.search(path)), Role.CODE)


def roles_asked_for(question: str) -> set[Role]:
    return {role for role, words in _ASKED_FOR.items() if re.search(rf"(?i)\b(?:{words})\b", question)}
