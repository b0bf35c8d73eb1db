"""`tailrace.evaluate` and `tailrace.Client`."""
