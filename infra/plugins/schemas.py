"""Checks arguments against a plugin's own schema, so that nobody approves a call that must fail."""

from collections.abc import Mapping

from pydantic import JsonValue


def fault_in(arguments: dict[str, JsonValue], schema: Mapping[str, JsonValue]) -> str | None:
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry

    try:
        kind = validators.validator_for(schema, default=Draft202012Validator)
        # With a registry of its own, a `$ref` is never fetched from the network.
        fault = exceptions.best_match(kind(schema, registry=Registry()).iter_errors(arguments))
    except Exception:  # the schema itself is faulty, so the plugin will be the judge
        return None
    return (
        f"{'.'.join(map(str, fault.absolute_path)) or 'arguments'}: {fault.message[:500]}" if fault else None
    )
