"""`tailrace demo`: live pipelines on generated events, from the scenes that kinds bring."""
