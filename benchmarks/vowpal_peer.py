"""Vowpal Wabbit at its defaults, from Python, with each label learned when it is due. `predict_late` runs this."""

import json
import sys
import time
from collections import defaultdict

from vowpalwabbit import Workspace

task = json.load(sys.stdin)
model = Workspace("--quiet" + (" --loss_function logistic --link logistic" if task["classify"] else ""))
waiting, said, began = defaultdict(list), [], time.perf_counter()
for index, (row, y, due) in enumerate(zip(task["rows"], task["y"], task["due"], strict=True)):
    for example in waiting.pop(index, ()):
        model.learn(example)
    line = " ".join(f"{name}={value}" if isinstance(value, str) else f"{name}:{value}" for name, value in row.items())
    said.append(model.predict(f"| {line}"))
    waiting[max(due, index + 1)].append(f"{2 * y - 1 if task['classify'] else y} | {line}")
json.dump([said, time.perf_counter() - began], sys.stdout)
