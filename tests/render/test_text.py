import subprocess
import sys

import pytest

from infra.telegram.render import render, render_one
from models.telegram.parts import TextPart
from tests.render.reading import links, one, styled


@pytest.mark.parametrize(
    "text",
    [
        "call a[0](x) or handlers['a'](request) or m[i][j](y)",
        "see __init__.py, pkg/__main__.py and __name__ == '__main__'",
        "snake_case_name, _private, self._a + self._b, type_.name and from_(x)",
        "List<int> and Map<String, List<T>>",
        "2*3*4 and 2 * 3 * 4 and x**2 + y**2 and a**b + c**d and (a+b)*c*(d)",
        "$x and $y cost $5",
        "f(*args, **kwargs) and g(*args, **kwargs)",
        "src/*.py, lib/*.js, **/*.ts and a/**/b/**/c",
        "count(*) and count(*), /* a comment */",
        "password: ******** and ~/bin or ~5 ms",
        ">>> print(1)",
        ">= 3.11",
        ". venv/bin/activate",
        "#include <stdio.h>",
        "[error]: timeout",
        "[1]: notes.txt 'A title'",
        "C:\\Users\\me and ?a=1&copy=2",
        "make \\\n  install",
        "first line\nsecond line\n\nnext paragraph",
        '<b>bold</b> <script>alert(1)</script> <tg-button type="url">go</tg-button>',
        "<!-- hidden -->",
        "![diagram](https://example.com/a.png) ![](tg://photo?id=1)",
        "||spoiler|| ==marked== **unclosed `tick",
        "42.",
        "#",
    ],
)
def test_code_html_and_images_come_out_as_typed(text):
    assert one(text) == TextPart(text=text)


@pytest.mark.parametrize(
    ("markdown", "text", "styles"),
    [
        ("😀 **a** *b*", "😀 a b", [("bold", "a"), ("italic", "b")]),
        ("_a_ ~~b~~ `*c*`", "a b *c*", [("italic", "a"), ("strikethrough", "b"), ("code", "*c*")]),
        ("***both***", "both", [("bold", "both"), ("italic", "both")]),
        ("__two words__", "two words", [("bold", "two words")]),
        ("**run `x`**", "run x", [("bold", "run "), ("code", "x")]),
        ("**__init__.py**", "__init__.py", [("bold", "__init__.py")]),
        ("**src/** **/help**", "src/ /help", [("bold", "src/"), ("bold", "/help")]),
        ("**API**s", "APIs", [("bold", "API")]),
        ("**注意：**这样", "注意：这样", [("bold", "注意：")]),
        ("\\*a\\* &lt; &#x1F600;", "*a* < 😀", []),
        ("## Title\r\ntext", "Title\ntext", [("bold", "Title")]),
        ("> a\n> > b>\tc", "a\nb>\tc", [("blockquote", "a\nb>\tc")]),
        ("a\n---\nb", "a\n──────────\nb", []),
        ("```\na\n```python\n```", "a\n```python", [("pre", "a\n```python")]),
        ("```py title=a.py\nx\n```", "title=a.py\nx", [("pre", "x")]),
        ("```py\nstill streaming", "still streaming", [("pre", "still streaming")]),
        ("1. a\n   ```go\n   \tb\n   ```", "1. a\n\tb", [("pre", "\tb")]),
        ("- a\n  - b\n- [ ] c\n- [x] d", "• a\n    ◦ b\n☐ c\n☑ d", []),
        ("1. a\n1. b\n\n1. c", "1. a\n2. b\n\n3. c", []),
        ("3. a\n7. b", "3. a\n7. b", []),
        ("a\0b\ud83dc", "a\ufffdb\ufffdc", []),
    ],
)
def test_markdown_becomes_text_and_entities(markdown, text, styles):
    part = one(markdown)
    assert (part.text, styled(part)) == (text, styles)


def test_a_code_block_keeps_its_language():
    assert one("```c++\nint x;\n```").entities[0].language == "c++"


@pytest.mark.parametrize(
    ("markdown", "text", "address"),
    [
        ("[`a.py:3`](https://github.com/o/r#L3)", "a.py:3", "https://github.com/o/r#L3"),
        ("see[1](https://example.com)", "see1", "https://example.com"),
        ('[a](https://example.com "Title")', "a (Title)", "https://example.com"),
        ("[](https://example.com)", "https://example.com", "https://example.com"),
        ("<https://example.com>", "https://example.com", "https://example.com"),
        (
            "(https://example.com/_a_/b_(c)).",
            "(https://example.com/_a_/b_(c)).",
            "https://example.com/_a_/b_(c)",
        ),
        ("**https://example.com/a**", "https://example.com/a", "https://example.com/a"),
        ("[https://a.com](https://b.com)", "https://a.com", "https://b.com"),
        ("[a](HTTPS://пример.рф/я)", "a", "HTTPS://пример.рф/я"),
    ],
)
def test_public_addresses_become_links(markdown, text, address):
    part = one(markdown)
    assert (part.text, links(part)) == (text, [address])


@pytest.mark.parametrize(
    "address",
    [
        "http://localhost:3000",
        "http://app.localhost/",
        "http://127.0.0.1:4200/admin",
        "http://192.168.1.4",
        "http://[::1]/",
        "http://wiki/page",
        "https://ci.internal",
        "https://github.com@example.com",
        "https://example.com:99999",
        "https://example.com/" + "a" * 2048,
        "tg://user?id=1",
        "javascript:alert(1)",
        "mailto:owner@example.com",
        "docs/setup.md",
    ],
    ids=lambda address: address[:40],
)
def test_any_other_address_stays_visible_text(address):
    assert one(f"[here]({address})") == TextPart(text=f"here ({address})")
    assert one(address) == TextPart(text=address)


def test_a_narrow_table_is_an_aligned_grid():
    part = one("| name | n |\n|---|--:|\n| `a|b` | 10 |\n|| 2 |\n| 日本 |")
    assert styled(part) == [("pre", "name |  n\n-----+---\na|b  | 10\n     |  2\n日本 |")]


def test_a_table_with_links_becomes_records_that_keep_them():
    part = one("| File | Why |\n|---|---|\n| a | [b](https://example.com) |\n| c | d \\| e | extra |")
    assert part.text == "File: a\nWhy: b\n\nFile: c\nWhy: d | e\nextra"
    assert links(part) == ["https://example.com"]


def test_a_wide_table_keeps_the_heading_of_an_empty_column():
    assert one(f"| a | unused |\n|---|---|\n| {'x' * 50} |").text == f"a | unused\n{'x' * 50}"


@pytest.mark.parametrize("blank", ["", " \n\t\n", "\u200b", "\u2800\u3164"])
def test_a_blank_answer_is_still_a_message(blank):
    assert render(blank) == (render_one(blank),) == (TextPart(text="…"),)


def test_rendering_does_not_load_aiogram():
    probe = "import sys, infra.telegram.render; sys.exit('aiogram' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", probe]).returncode == 0
