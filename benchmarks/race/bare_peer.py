"""A bare confluent-kafka loop that decodes, encodes and copies in transactions, with Tailrace's JSON library.

Given a target, it also scores and teaches a River model: the least that anything serving that model must do.
"""

import sys

import msgspec
from confluent_kafka import Consumer, Producer
from river import linear_model, preprocessing

address, source, sink, *target = sys.argv[1:]
model = preprocessing.StandardScaler() | linear_model.LinearRegression()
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
            event = output = msgspec.json.decode(message.value())
            if target:
                label = event.pop(*target)
                output = {"prediction": model.predict_one(event)}
                model.learn_one(event, label)
            producer.produce(sink, msgspec.json.encode(output), message.key())
        producer.send_offsets_to_transaction(
            consumer.position(consumer.assignment()), consumer.consumer_group_metadata()
        )
        producer.commit_transaction()
