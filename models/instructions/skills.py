"""Reads a skill in the Agent Skills format, or says what is wrong with it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import yaml

from models.failures import Invalid
from models.resources import has_broken_text
from models.text.shorten import one_line

MAIN_FILE = "SKILL.md"
_MOST_FILES = 50
_FILE_LENGTH = 50_000
_HEADER_LENGTH = 8000
_DESCRIPTION_LENGTH = 1024
_HEADER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_NAME = re.compile(r"(?=.{1,64}\Z)[a-z0-9]+(-[a-z0-9]+)*")
_PATH = re.compile(r"(?=.{1,200}\Z)\w[\w .-]*(/\w[\w .-]*)*")


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    files: dict[str, str]


def read_skill(sent: Mapping[str, str]) -> Skill:
    files = _tidied(sent)
    if MAIN_FILE not in files:
        raise Invalid("files", f"A skill needs a file named {MAIN_FILE}, at the top of its folder.")
    fields = _header(files[MAIN_FILE])
    name, description = fields.get("name"), fields.get("description")
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise Invalid("files", "The skill's name should be up to 64 lowercase letters, digits and hyphens.")
    if not isinstance(description, str) or not 0 < len(description.strip()) <= _DESCRIPTION_LENGTH:
        raise Invalid("files", f"The skill needs a description of up to {_DESCRIPTION_LENGTH} characters.")
    if has_broken_text(description):
        raise Invalid("files", "The skill's description holds a broken character, such as half an emoji.")
    return Skill(name, one_line(description), files)


def _tidied(sent: Mapping[str, str]) -> dict[str, str]:
    if len(sent) > _MOST_FILES:
        raise Invalid("files", f"A skill can have {_MOST_FILES} files.")
    files = {}
    for typed, text in sent.items():
        path = typed.removeprefix("./")
        if not _PATH.fullmatch(path) or path in files:
            raise Invalid("files", f"{typed[:200]!a} should be a path of its own inside the skill's folder.")
        if len(text) > _FILE_LENGTH:
            raise Invalid("files", f"{path} is longer than {_FILE_LENGTH:,} characters. Split it up.")
        files[path] = text.removeprefix("\ufeff").replace("\r\n", "\n")
    return files


def _header(text: str) -> Mapping[str, object]:
    opening = text[:_HEADER_LENGTH].replace("\N{NO-BREAK SPACE}", " ")  # as copied from a web page
    if not (header := _HEADER.match(opening)):
        raise Invalid("files", f"{MAIN_FILE} should begin with a short YAML header between two lines of ---.")
    try:
        fields = yaml.load(header[1], yaml.BaseLoader)  # every value stays text, so `name: 2048` is a name
    except (yaml.YAMLError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise Invalid(
            "files", f"The header of {MAIN_FILE} is not valid YAML. Quote a value with a colon in it."
        )
    return fields
