"""Quix Streams with exactly-once on, scoring and teaching a River model. It runs in an environment of its own.

The model stays in memory and is not checkpointed, so this does less than Tailrace does.
"""

import sys

from quixstreams import Application
from river import linear_model, preprocessing

address, source, sink, target = sys.argv[1:]
model = preprocessing.StandardScaler() | linear_model.LinearRegression()


def predict_and_learn(event):
    label = event.pop(target)
    prediction = model.predict_one(event)
    model.learn_one(event, label)
    return {"prediction": prediction}


app = Application(
    broker_address=address,
    consumer_group=sink,
    auto_offset_reset="earliest",
    processing_guarantee="exactly-once",
    loglevel="ERROR",
)
app.dataframe(app.topic(source)).apply(predict_and_learn).to_topic(app.topic(sink))
app.run()
