"""Order, waiting, timeouts and cancellation. No I/O and no user text."""
