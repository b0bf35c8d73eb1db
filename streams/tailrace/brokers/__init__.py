"""Where records are kept: Apache Kafka, or one SQLite file. Both fulfil the contract in `base`."""
