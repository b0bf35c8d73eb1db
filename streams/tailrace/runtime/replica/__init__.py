"""One shard on one node, leading or following."""
