"""An outside kind whose kernels take as long to compile as a test likes: while the file that GATE names exists."""

import os
import time
from pathlib import Path

from numba.extending import overload

from tailrace.core.kernels import kernel
from tailrace.sdk.routes import Answer, Route
from tests.runtime.tally import Nothing, Tally, TallyModel

RARE = 1234


def _same(value):
    raise NotImplementedError


@overload(_same)
def _compile_same(value):
    while "GATE" in os.environ and Path(os.environ["GATE"]).exists():
        time.sleep(0.02)
    return lambda value: value


@kernel
def for_one(value):
    return _same(value)


@kernel
def for_batches(count):
    return count


@kernel
def for_queries(total):
    return total


@kernel
def for_rare_events(flag):
    return _same(flag)


class Sum(Answer):
    sum: float


class GatedModel(TallyModel):
    def learn_one(self, event, time, quiet):
        for_one(event.add)
        if event.add == RARE:
            for_rare_events(True)
        return super().learn_one(event, time, quiet)

    def learn_batch(self, events, times, quiet):
        if len(events) > 1:
            for_batches(len(events))
        return super().learn_batch(events, times, quiet)

    def sum(self, params):
        return Sum(sum=for_queries(super().sum(params)))


class Gated(Tally):
    prediction_type = Sum
    routes = (Route("GET", "/sum", "sum", Nothing, Sum, "The sum"),)

    def build(self):
        super().build()
        return GatedModel(self.settings)
