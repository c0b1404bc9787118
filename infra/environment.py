"""Reads settings as people really type them, or says which one is wrong and what was expected."""

import re
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from dotenv.parser import parse_stream
from pydantic import BeforeValidator, HttpUrl, ValidationError, model_validator
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from models.failures import Problem

T = TypeVar("T")
ENV_FILE = Path(".env")
_ENCODING = "utf-8-sig"


def _unquote(value: str) -> str:
    """`docker run --env-file` and some service managers pass the quotes on."""
    value = value.strip()
    quoted = re.fullmatch(r"""(["'])([^"']*)\1""", value)
    return quoted[2].strip() if quoted else value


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
        _check_env_file()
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


def _check_env_file() -> None:
    """The parser skips a line that it cannot read, which would silently lose a setting."""
    if not ENV_FILE.is_file():
        return
    try:
        with ENV_FILE.open(encoding=_ENCODING) as file:
            lines = list(parse_stream(file))
    except UnicodeDecodeError:
        raise Problem(f"{ENV_FILE} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise Problem(f"{ENV_FILE} cannot be read: {error.strerror}.") from None
    for line in lines:
        if line.error or (line.key and line.value is None):
            text = line.original.string
            number = line.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            raise Problem(f"Line {number} of {ENV_FILE} should be NAME=value, with any quotes closed.")
