"""What every node keeps of the shared topics, so that any node can show it."""
