"""Reads rendered parts as a member would, after the Telegram stand-in has accepted them."""

from demo.telegram.rich import check_rich
from demo.telegram.rules import check_text, covered
from infra.telegram.render import render
from models.telegram.parts import RichPart, TextPart


def accepted(part):
    """The text that the part shows. Fails if Telegram would refuse the part or drop some of it."""
    sent = part.model_dump(mode="json", exclude_none=True)
    if isinstance(part, RichPart):
        assert part.fallback
        for text in part.fallback:
            accepted(text)
        return "\n".join(check_rich({"blocks": sent["blocks"]}).lines)
    text, entities = check_text(sent)
    assert entities == sent["entities"]
    assert text == text.rstrip()
    assert "\0" not in text
    _check_nesting(part.entities)
    return text


def _check_nesting(entities):
    around = []
    for entity in entities:
        around = [outer for outer in around if outer.offset + outer.length > entity.offset]
        for outer in around:
            assert outer.offset <= entity.offset
            assert entity.offset + entity.length <= outer.offset + outer.length
            assert outer.type not in ("code", "pre", entity.type)
            assert entity.type not in ("code", "pre") or outer.type == "blockquote"
        around.append(entity)


def one(markdown):
    (part,) = render(markdown)
    assert isinstance(part, TextPart)
    accepted(part)
    return part


def messages(markdown):
    parts = render(markdown, overflow_to_file=False)
    for part in parts:
        accepted(part)
    return parts


def styled(part):
    return [(entity.type, covered(part.text, entity.model_dump())) for entity in part.entities]


def links(part):
    return [entity.url for entity in part.entities if entity.url]
