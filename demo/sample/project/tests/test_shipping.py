import unittest

from shop.shipping import shipping


class ShippingTest(unittest.TestCase):
    def test_a_small_order_pays_the_flat_rate(self):
        self.assertEqual(shipping(20), 4.5)
