"""A cart is a list of items."""

from typing import NamedTuple

TAX_RATE = 0.2


class Item(NamedTuple):
    name: str
    price: float
    quantity: int = 1


def subtotal(items):
    return sum(item.price * item.quantity for item in items)


def total(items):
    """What the items cost, with tax."""
    return subtotal(items) * (1 + TAX_RATE)
