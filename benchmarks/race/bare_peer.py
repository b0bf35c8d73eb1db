"""A bare confluent-kafka loop that decodes, encodes and copies in transactions, with Tailrace's JSON library."""

import sys

import msgspec
from confluent_kafka import Consumer, Producer

address, source, sink = sys.argv[1:]
shared = {"bootstrap.servers": address, "log_level": 0}
consumer = Consumer(
    shared
    | {"group.id": sink, "auto.offset.reset": "earliest", "enable.auto.commit": False, "fetch.queue.backoff.ms": 10}
)
producer = Producer(shared | {"transactional.id": sink, "compression.type": "lz4", "retry.backoff.ms": 5})
producer.init_transactions()
consumer.subscribe([source])
while True:
    if messages := consumer.consume(10_000, 0.05):
        producer.begin_transaction()
        for message in messages:
            producer.produce(sink, msgspec.json.encode(msgspec.json.decode(message.value())), message.key())
        producer.send_offsets_to_transaction(
            consumer.position(consumer.assignment()), consumer.consumer_group_metadata()
        )
        producer.commit_transaction()
