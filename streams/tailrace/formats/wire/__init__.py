"""Reading the records of topics."""
