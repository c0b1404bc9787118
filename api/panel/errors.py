"""Rewords the API's errors, which speak of types, patterns and field names, for a person at a form."""

import re

from api.panel import causes
from api.panel.formatting import label, sentence
from api.panel.rest import Refusal

NEEDED = "This is needed."
WRONG_FORM = "This is not in the right form."
# The first pattern that matches the start of an error replaces all of it.
_REWORDINGS = {
    r"Field required|\w+ cannot be null|String should have at least 1 char": NEEDED,
    r"String should match pattern": WRONG_FORM,
    r"String should have (at \w+ \d+) characters?": r"Use \1 characters.",
    r"\w+ should have at least 1 item": "Choose or enter at least one.",
    r"\w+ should have (at \w+ \d+) items?": r"Enter \1.",
    r"Input should be greater than or equal to (\S+)": r"Enter \1 or more.",
    r"Input should be less than or equal to (\S+)": r"Enter \1 or less.",
    r"Input should be ((?:greater|less) than \S+)": r"Enter a number \1.",
    r"Input should be a valid integer|Unable to parse input string as an int": "Enter a whole number.",
    r"Input should be a (?:valid (?:decimal|number)|finite)": "Enter a decimal number, such as 2.50.",
    r"Decimal input should have no more than (\d+ .*)": r"Use no more than \1.",
    r"Input should be a valid date": "Enter a date, such as 2027-01-31.",
    r"Input should be a valid URL|URL (?:scheme )?should": "Enter an http or https address.",
    r"Input should be (?:a valid UUID|')": "Choose one from the list.",
    r"Input should be|Extra inputs": WRONG_FORM,
}


def reword(error: str) -> str:
    for pattern, wording in _REWORDINGS.items():
        if found := re.match(pattern, error):
            return found.expand(wording)
    return sentence(error.replace("`", "").rstrip(".")) + "."


def summary(refusal: Refusal) -> str:
    """The message at the top of a form, for an error that belongs to none of its fields."""
    if any(refusal.detail.startswith(f"{path}: ") for path in refusal.errors):
        return " ".join(f"{label(path)}: {reword(error)}" for path, error in refusal.errors.items())
    if cause := re.search(r"did not do its part \((\w+)\)", refusal.detail):
        return f"That did not work: {causes.explain(cause[1])}."
    return refusal.detail.replace("`", "")
