"""The web console, and the page that `evaluate --report` writes with the same charts."""
