"""The sample project's code changes: those in its pull requests, and those that the scripted model knows."""

from dataclasses import dataclass
from typing import NamedTuple


class Edit(NamedTuple):
    """Replaces whole lines. With an empty `old` it adds the file."""

    path: str
    old: str
    new: str


@dataclass(frozen=True)
class KnownChange:
    asked_by: str  # a regular expression for the request
    summary: str
    edits: tuple[Edit, ...]
    builds_on: Edit | None = None


def _after(path: str, line: str, added: str) -> Edit:
    return Edit(path, line, line + added)


_TAX_TEST = '        self.assertAlmostEqual(total([Item("sencha", 10)]), 12)\n'
_UNROUNDED = "    return subtotal(items) * (1 + TAX_RATE)\n"
_ABOVE_50 = "    return 0 if amount > FREE_FROM else FLAT_RATE\n"
_PERCENT_AS_FRACTION = "    return amount - amount * percent\n"

COUNT_QUANTITIES = (
    Edit(
        "shop/cart.py",
        "    return sum(item.price for item in items)\n",
        "    return sum(item.price * item.quantity for item in items)\n",
    ),
    _after(
        "tests/test_cart.py",
        "class CartTest(unittest.TestCase):\n",
        "    def test_quantities_count(self):\n"
        '        self.assertEqual(subtotal([Item("sencha", 4, 3)]), 12)\n\n',
    ),
)

DISCOUNT_CODES = (
    Edit(
        "shop/discounts.py",
        "",
        '"""Discount codes."""\n\n'
        'PERCENT_OFF = {"WELCOME": 10, "TEATIME": 25}\n\n\n'
        "def discounted(amount, code):\n"
        "    percent = PERCENT_OFF.get(code, 0)\n" + _PERCENT_AS_FRACTION,
    ),
    _after("shop/checkout.py", "from shop.cart import total\n", "from shop.discounts import discounted\n"),
    Edit("shop/checkout.py", "def amount_due(items):\n", "def amount_due(items, code=None):\n"),
    Edit("shop/checkout.py", "    amount = total(items)\n", "    amount = discounted(total(items), code)\n"),
    Edit(
        "tests/test_discounts.py",
        "",
        "import unittest\n\nfrom shop.discounts import discounted\n\n\n"
        "class DiscountTest(unittest.TestCase):\n"
        "    def test_a_code_lowers_the_price(self):\n"
        '        self.assertLess(discounted(20, "WELCOME"), 20)\n',
    ),
)

FREE_SHIPPING = (
    _after("shop/shipping.py", "FLAT_RATE = 4.5\n", "FREE_FROM = 50\n"),
    Edit("shop/shipping.py", "    return FLAT_RATE\n", _ABOVE_50),
    _after(
        "tests/test_shipping.py",
        "        self.assertEqual(shipping(20), 4.5)\n",
        "\n    def test_an_order_of_50_ships_free(self):\n        self.assertEqual(shipping(50), 0)\n",
    ),
)

IGNORE_CASE = (
    Edit(
        "shop/login.py",
        "    if email not in accounts:\n",
        "    email = email.lower()\n    if email not in accounts:\n",
    ),
    Edit(
        "shop/login.py",
        "    accounts[email] = salt, _digest(password, salt)\n",
        "    accounts[email.lower()] = salt, _digest(password, salt)\n",
    ),
)

FAILING_TEST = "test_an_order_of_50_ships_free"
SHIPPING_FIX = Edit("shop/shipping.py", _ABOVE_50, _ABOVE_50.replace(">", ">="))
DISCOUNT_FIX = Edit("shop/discounts.py", _PERCENT_AS_FRACTION, "    return amount - amount * percent / 100\n")
_ROUNDING = Edit("shop/cart.py", _UNROUNDED, "    return round(subtotal(items) * (1 + TAX_RATE), 2)\n")

DISCOUNT_FINDING = "A discount makes the amount negative"
DISCOUNT_FAILURE = (
    "`PERCENT_OFF` holds percentages, and this line uses one as a fraction. "
    "With the code WELCOME, an amount of 20 becomes -180 instead of 18."
)

KNOWN_CHANGES = (
    KnownChange(r"\bround", "Round totals to two decimals", (_ROUNDING,)),
    KnownChange(
        r"\btests?\b",
        "Test that totals are rounded",
        (
            _after(
                "tests/test_cart.py",
                _TAX_TEST,
                "\n    def test_the_total_is_rounded(self):\n"
                '        self.assertEqual(total([Item("matcha", 4.99, 3)]), 17.96)\n',
            ),
        ),
        builds_on=_ROUNDING,
    ),
    KnownChange(r"fix|repair|fail|\bCI\b", "Ship an order of exactly 50 for free", (SHIPPING_FIX,)),
    KnownChange(r"fix|discount|percent", "Divide a discount's percentage by 100", (DISCOUNT_FIX,)),
)

# What the scripted model says of a line, when a tool shows it that line.
EXPLANATIONS = {
    _UNROUNDED.strip(): "`total` adds 20% tax to the sum of the items' prices. It does not round.",
    _ROUNDING.new.strip(): "`total` adds 20% tax to the sum of the items' prices, and rounds the result.",
    "def sign_in(accounts, email, password):": "`sign_in` compares the password's hash with the stored one.",
}
