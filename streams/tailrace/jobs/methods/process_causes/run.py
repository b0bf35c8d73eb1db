"""Finds the controls that change the outcome, and says what each does."""

from typing import Any, get_args

import numpy as np
import pandas as pd
from plotly import graph_objects as go

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.methods.process_causes import Options
from tailrace.jobs.methods.process_causes.reading import Process, read_process
from tailrace.jobs.result import Headline, Result, figure
from tailrace.offline.causes import ProcessCauses, StagedNetwork
from tailrace.offline.causes.controls import Finding, Verdict
from tailrace.offline.causes.network import Arcs

_COMPARED_DRAWS = 20
_HIDDEN_CAUSES = (
    "These findings hold only if nothing outside the stages drives both a control and the outcome. The data cannot"
    " show such a hidden cause, so confirm a change with a trial."
)
_DOUBTS: dict[Verdict, str] = {
    "possible cause": "Perhaps, with an effect that most resampled networks lack",
    "order in stage decides": "Either acting through another column of its stage, or merely following it (split the"
    " stage to settle which)",
    "cannot tell": "Cannot be judged, having too few values or hardly varying apart from other columns",
    "only correlated": "Correlated, but with no clear effect once the columns before them are held fixed",
    "no sign": "No sign of an effect",
}


def run(context: Context, options: Options) -> Result:
    process = read_process(context.data, options)
    target = str(process.outcome.name)
    model = ProcessCauses(process.stages, process.controls, options.draws, options.penalty, options.seed)
    with context.terminal.progress("Learning networks and effects", None):
        model.fit(process.table, process.outcome)
    unordered = StagedNetwork(penalty=options.penalty).fit(process.table.assign(**{target: process.outcome}))
    seeds = np.random.default_rng(options.seed).integers(2**32, size=min(options.draws, _COMPARED_DRAWS)).tolist()
    agreements = {
        "stages in order": _agreement(model.network_, model.draws_[: len(seeds)]),
        "no order": _agreement(unordered, context.map(unordered.resample, seeds, "Learning with no order")),
    }
    findings = sorted(model.findings_, key=lambda each: (get_args(Verdict).index(each.verdict), -_size(each)))
    controls = pd.DataFrame(
        [(each.control, each.verdict, each.frequency, each.effect.p_value, each.plain.p_value) for each in findings],
        columns=["control", "verdict", "path_frequency", "p_value", "p_value_with_nothing_held"],
    )
    effects = pd.DataFrame(
        {"control": each.control, "verdict": each.verdict} | change for each in findings for change in _changes(each)
    )
    tables = {"controls": controls, "effects": effects, "arcs": _arcs(model, unordered)}
    title = "Share of resamples in which the row's column directly affects the other"
    figures = [plots.heatmap(title, model.arcs_.to_numpy(), model.arcs_.index, model.arcs_.columns)]
    figures[0].update_layout(height=250 + 18 * len(model.arcs_))
    return Result(
        summary=_summary(process, findings),
        headline=Headline(
            "agreement of arcs (Jaccard)",
            {name: float(np.mean(each)) for name, each in agreements.items()},
            f"the network of all rows against those of {len(seeds)} resamples",
            by_fold=agreements,
        ),
        figures=[_plot_effects(effects[:40], _outcome(process)), *figures] if len(effects) else figures,
        tables={name: table for name, table in tables.items() if len(table)},
        details={
            "causes": [each.control for each in findings if each.verdict == "cause"],
            "positive": process.positive,
        },
        notes=[
            _HIDDEN_CAUSES,
            "An effect is an average over the rows. It includes what the control does through later stages, but not"
            " through other columns of its own stage, which are held fixed.",
            "Rows are taken to be independent. If the process drifts, put its time, as a number, in the first stage.",
            "The headline shows how repeatable the network is, not whether it is true.",
        ],
    )


def _agreement(network: StagedNetwork, draws: list[Arcs]) -> list[float]:
    arcs = network.arcs_.to_numpy()
    return [float((arcs & draw).sum() / either) if (either := (arcs | draw).sum()) else 1.0 for draw in draws]


def _changes(finding: Finding) -> list[dict[Any, Any]]:
    return finding.effect.changes.to_dict("records")


def _size(finding: Finding) -> float:
    return max((abs(change["effect"]) for change in _changes(finding)), default=0.0)


def _arcs(model: ProcessCauses, unordered: StagedNetwork) -> pd.DataFrame:
    names, shares = model.arcs_.columns, model.arcs_.to_numpy()
    ordered, free = model.network_.arcs_.to_numpy(), unordered.arcs_.to_numpy()
    at = np.nonzero((shares >= 0.1) | ordered | free)
    table = pd.DataFrame({"cause": names[at[0]], "effect": names[at[1]], "frequency": shares[at]})
    table = table.assign(in_network=ordered[at], with_no_order=free[at])
    return table.sort_values("frequency", ascending=False, kind="stable")


def _outcome(process: Process) -> str:
    name = process.outcome.name
    return str(name) if process.positive is None else f"the chance that {name} is {process.positive}"


def _summary(process: Process, findings: list[Finding]) -> str:
    causes, outcome = [each for each in findings if each.verdict == "cause"], _outcome(process)
    unit = "" if process.positive is None else " percentage points"
    mean = figure(process.outcome.mean()) + "%" * bool(unit)
    lines = [
        f"In {len(process.table):,} rows, {outcome} averages {mean}."
        f" Controls found to change it: {len(causes) or 'none'} of {len(findings)}."
    ]
    for each in causes:
        lines.append(
            f"  {each.control}: {_sentence(each, outcome, unit)}; linked in {each.frequency:.0%} of resamples."
        )
    for verdict, meaning in _DOUBTS.items():
        if names := [each.control for each in findings if each.verdict == verdict]:
            lines.append(f"{meaning}: {', '.join(names)}.")
    return "\n".join([*lines, _HIDDEN_CAUSES])


def _sentence(finding: Finding, outcome: str, unit: str) -> str:
    changes = _changes(finding)
    base = _setting(changes[0]["from"])
    if len(changes) == 1:
        to, effect = _setting(changes[0]["to"]), changes[0]["effect"]
        low, high = sorted(changes[0][end] * np.sign(effect) for end in ("low", "high"))
        return (
            f"going from {base} to {to} {'raises' if effect > 0 else 'lowers'} {outcome} by {figure(abs(effect))}{unit}"
            f" (95% interval {figure(low)} to {figure(high)})"
        )
    shown = sorted(sorted(changes, key=lambda change: -abs(change["effect"]))[:4], key=lambda change: change["to"])
    steps = [f"{'+' * (each['effect'] > 0)}{figure(each['effect'])}{unit} at {_setting(each['to'])}" for each in shown]
    return f"{'the effect bends; ' * finding.effect.bends}against {base}, {outcome} changes by {', '.join(steps)}"


def _setting(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.4g}"


def _plot_effects(effects: pd.DataFrame, outcome: str) -> go.Figure:
    steps = effects[["control", "from", "to"]].itertuples(index=False)
    labels = [f"{control}: {_setting(base)} to {_setting(to)}" for control, base, to in steps]
    margins = {"array": (effects["high"] - effects["effect"]).tolist()}
    points = go.Scatter(x=effects["effect"].tolist(), y=labels, error_x=margins, mode="markers")
    layout: dict[str, Any] = {"yaxis": {"type": "category", "autorange": "reversed"}, "height": 150 + 28 * len(labels)}
    return plots.figure("Effects, with 95% intervals", points, x=f"change in {outcome}", **layout)
