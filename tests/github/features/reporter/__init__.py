"""A feature that exists only in tests, so that they can see what a listener hears."""
