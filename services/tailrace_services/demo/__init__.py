"""`tailrace demo`: live pipelines on generated events. Each module named for a kind defines its `SCENE`."""
