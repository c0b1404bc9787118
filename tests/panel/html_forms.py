"""Reads a page's forms as a browser would, for tests that submit too many to drive one."""

import html
import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

HIDDEN = ("csrf_token", "idempotency_key", "version")


@dataclass
class HtmlForm:
    url: str
    values: list = field(default_factory=list)  # what it sends as it stands
    typed: set = field(default_factory=set)  # the names of the fields that are no checkbox
    choices: dict = field(default_factory=dict)

    def filled(self, values):
        """A list that still says "Choose one" gets its first choice."""
        chosen = {name: self.choices[name][1] for name in self.choices if self.choices[name][0] is None}
        values = chosen | values
        return [*((name, value) for name, value in self.values if name not in values), *values.items()]

    def emptied(self):
        return [(name, value) for name, value in self.values if name in HIDDEN]


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms, self._name = [HtmlForm("")], None

    def handle_starttag(self, tag, attributes):
        given, form = dict(attributes), self.forms[-1]
        if tag == "form":
            self.forms.append(HtmlForm(given.get("action", "")))
        elif tag == "input" and given.get("type") == "checkbox":
            form.values += [(given["name"], given.get("value", "on"))] * ("checked" in given)
        elif tag in ("input", "select", "textarea"):
            self._name = None if tag == "input" else given["name"]
            form.values.append((given["name"], given.get("value", "")))
            form.typed |= {given["name"]} - set(HIDDEN)
        elif tag == "option" and self._name:
            form.choices.setdefault(self._name, []).append(given["value"])
            if "selected" in given or len(form.choices[self._name]) == 1:
                form.values[-1] = self._name, given["value"]

    def handle_data(self, data):
        if self.lasttag == "textarea" and self._name:
            self.forms[-1].values[-1] = self._name, data.removeprefix("\n")
        elif data == "Choose one" and self.forms[-1].values[-1][1] == "":
            self.forms[-1].choices[self._name][0] = None

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._name = None


def forms_in(page):
    parser = _Parser()
    parser.feed(page)
    return parser.forms[1:]


def links_in(page):
    return list(map(html.unescape, re.findall(r'<a [^>]*href="(/admin/[^"]+)"', page)))


def text_of(page):
    """What a person reads, without the values of fields."""
    main = re.sub(r"<(textarea|datalist).*?</\1>", "", page.partition("<main")[2], flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", f"<{main}")).split())


def kind_of(url):
    return re.sub(r"[0-9a-f-]{36}", "ID", url.partition("?")[0])


async def crawl(session, *starts, follows=lambda url: True):
    """One of each kind of page and form that links lead to, and its HTML."""
    waiting, found = list(starts), {}
    while waiting:
        if kind_of(url := waiting.pop(0)) not in found and follows(url):
            reply = await session.send("GET", url)
            assert reply.status == 200, (url, reply.body)
            found[kind_of(url)] = url, reply.body
            waiting += links_in(reply.body)
    return dict(found.values())


API_TEXT = re.compile(
    r"should (?:have|match)|Input should|Field required|\bnull\b|Ask the person|\^\[|`"
    r"|\b(?:budget|model|run|telegram|github|effect|access)_[a-z_]+\b"
)
