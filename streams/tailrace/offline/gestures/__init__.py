"""Sky Writer (Mitri and Awad, 2018): from a device's orientation to a trace, and from a trace to its class."""
