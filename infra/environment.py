"""Reads settings as people really type them, or says which one is wrong and what was expected."""

import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from dotenv.parser import Binding, parse_stream
from dotenv.variables import Variable, parse_variables
from pydantic import BeforeValidator, HttpUrl, ValidationError, model_validator
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from models.failures import Problem

T = TypeVar("T")
ENV_FILE = Path(".env")
_ENCODING = "utf-8-sig"
_SPACE = re.compile(r"\A[\s\u200b-\u200f\u2060]+|[\s\u200b-\u200f\u2060]+\Z")  # the invisible kinds too


def _unquote(value: str) -> str:
    """`docker run --env-file` and some service managers pass the quotes on. Word processors curl them."""
    value = _SPACE.sub("", value)
    is_quoted = re.fullmatch(r"""\"[^"']*"|'[^"']*'|“[^“”]*”|‘[^‘’]*’""", value)
    return value[1:-1].strip() if is_quoted else value


def _split(value: object) -> object:
    if not isinstance(value, str):
        return value
    return tuple(dict.fromkeys(_unquote(item) for item in re.findall(r"[^,;\s\[\]]+", value)))


def _http_url(value: str) -> str:
    return str(HttpUrl(value)).rstrip("/")


def _lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


Listed = Annotated[tuple[T, ...], NoDecode, BeforeValidator(_split)]
AnyCase = Annotated[T, BeforeValidator(_lower)]
Url = Annotated[str, BeforeValidator(lambda value: value and _http_url(value))]


class FromEnvironment(BaseSettings):
    """A field's description completes the sentence "NAME should be …"."""

    model_config = SettingsConfigDict(
        env_file=ENV_FILE, env_file_encoding=_ENCODING, env_ignore_empty=True, extra="ignore", frozen=True
    )

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, values: dict[str, Any]) -> dict[str, Any]:
        tidied = {
            name: _unquote(value) if isinstance(value, str) else value for name, value in values.items()
        }
        return {name: value for name, value in tidied.items() if value != ""}

    @classmethod
    def load(cls) -> Self:
        _read_env_file()
        try:
            return cls()
        except ValidationError as invalid:
            raise Problem("\n".join(dict.fromkeys(map(cls._explain, invalid.errors())))) from None

    @classmethod
    def _explain(cls, error: ErrorDetails) -> str:
        if not error["loc"]:
            return error["msg"].removeprefix("Value error, ")
        name = str(error["loc"][0])
        fault = "is not set" if error["type"] == "missing" else "is not valid"
        return f"{name.upper()} {fault}. It should be {cls.model_fields[name].description}."


def declared_settings(base: type[FromEnvironment] = FromEnvironment) -> dict[str, FieldInfo]:
    """The settings of every class that has been imported, by name."""
    fields = {name.upper(): field for name, field in base.model_fields.items()}
    for kind in base.__subclasses__():
        fields |= declared_settings(kind)
    return fields


def lines_without_effect() -> list[str]:
    """Warnings about misspelt, repeated or unset names in .env. None is an error: others may share it."""
    known, lines = declared_settings(), _read_env_file()
    last = {key.upper(): number for number, key, _ in lines}
    remarks, defined = [], set(os.environ)
    for number, key, value in lines:
        name, line = key.upper(), f"Line {number} of {ENV_FILE}"
        if name not in known:
            meant = get_close_matches(name, known, 1, cutoff=0.85)
            remarks += [f"{line} has no effect: is {name} meant to be {each}?" for each in meant]
        elif last[name] != number:
            remarks.append(f"{line} has no effect: line {last[name]} sets {name} again.")
        elif not _variables_in(value) <= defined:  # not named, since it may be part of a password
            remarks.append(f"{line} has a ${{…}} that names no variable, so {name} is read without it.")
        defined.add(key)
    return remarks


def _variables_in(value: str) -> set[str]:
    return {
        atom.name for atom in parse_variables(value) if isinstance(atom, Variable) and atom.default is None
    }


def _read_env_file() -> list[tuple[int, str, str]]:
    """Each line's number, name and value. The parser would skip what it cannot read, and lose a setting."""
    if not ENV_FILE.is_file():
        return []
    try:
        with ENV_FILE.open(encoding=_ENCODING) as file:
            lines = list(parse_stream(file))
    except UnicodeDecodeError:
        raise Problem(f"{ENV_FILE} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise Problem(f"{ENV_FILE} cannot be read: {error.strerror}.") from None
    for line in lines:
        if line.error or (line.key and line.value is None):
            raise Problem(f"Line {_number(line)} of {ENV_FILE} should be NAME=value, with any quotes closed.")
    return [(_number(line), line.key, line.value or "") for line in lines if line.key]


def _number(line: Binding) -> int:
    text = line.original.string  # it begins with the blank lines before it
    return line.original.line + text[: len(text) - len(text.lstrip())].count("\n")
