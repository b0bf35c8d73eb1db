"""The kind `anomaly`, as an example of a package that extends Tailrace."""
