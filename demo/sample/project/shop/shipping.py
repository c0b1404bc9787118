"""What delivery costs."""

FLAT_RATE = 4.5


def shipping(amount):
    """The charge for an order of this amount."""
    return FLAT_RATE
