"""What the tests and the benchmarks share: real nodes and brokers, fault drills, and data with a known answer."""
