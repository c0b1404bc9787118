"""Turns a cart into the amount to charge."""

from shop.cart import total
from shop.shipping import shipping


def amount_due(items):
    if not items:
        raise ValueError("The cart is empty.")
    amount = total(items)
    return amount + shipping(amount)
