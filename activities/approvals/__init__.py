"""The one approval: a card, a tap, and an action that is carried out once."""
