"""Tailrace on Apache Kafka, against its peers and its goals."""
