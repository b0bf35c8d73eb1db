"""Online algorithms in River's conventions. They know nothing of Kafka, HTTP or the clock."""
