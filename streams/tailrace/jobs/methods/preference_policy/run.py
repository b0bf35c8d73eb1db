"""Runs `preference-policy`."""

from tailrace.jobs.context import Context
from tailrace.jobs.methods.preference_policy import Options
from tailrace.jobs.methods.preference_policy.logged import learn_from_log
from tailrace.jobs.methods.preference_policy.simulated import PREFIX, learn_in_simulator
from tailrace.jobs.result import Result


def run(context: Context, options: Options) -> Result:
    return (learn_in_simulator if context.input.startswith(PREFIX) else learn_from_log)(context, options)
