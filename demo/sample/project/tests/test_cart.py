import unittest

from shop.cart import Item, subtotal, total


class CartTest(unittest.TestCase):
    def test_quantities_count(self):
        self.assertEqual(subtotal([Item("sencha", 4, 3)]), 12)

    def test_the_total_includes_tax(self):
        self.assertAlmostEqual(total([Item("sencha", 10)]), 12)
