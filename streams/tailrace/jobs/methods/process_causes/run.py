"""Finds the controls that change the outcome, and says what each does."""

from typing import Any, get_args

import numpy as np
import pandas as pd
from plotly import graph_objects as go

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.methods.process_causes import Options
from tailrace.jobs.methods.process_causes.reading import Process, read_process
from tailrace.jobs.result import TIE, Headline, Result, figure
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
    "inconclusive": "Inconclusive, since an effect is neither shown nor ruled out",
    "cannot tell": "Cannot be judged",
    "only correlated": "Correlated, but with no clear effect once the columns before them are held fixed",
    "no sign": "No sign of an effect on average",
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
    headline = Headline(
        "agreement of arcs (Jaccard)",
        {name: float(np.mean(each)) for name, each in agreements.items()},
        f"the network of all rows against those of {len(seeds)} resamples",
        by_fold=agreements,
    )
    return Result(
        summary=_summary(process, findings),
        headline=headline,
        figures=[_plot_effects(effects[:40], _outcome(process)), *figures] if len(effects) else figures,
        tables={name: table for name, table in tables.items() if len(table)},
        details={
            "causes": [each.control for each in findings if each.verdict == "cause"],
            "positive": process.positive,
        },
        notes=[
            _on_headline(headline, process, unordered),
            "An effect is an average over the rows. It includes what the control does through later stages, but not"
            " through other columns of its own stage, which are held fixed.",
            "Rows are taken to be independent. If the process drifts, put its time, as a number, in the first stage.",
        ],
    )


def _on_headline(headline: Headline, process: Process, unordered: StagedNetwork) -> str:
    meaning = "The headline shows how repeatable the network is, not whether it is true."
    if headline.ranked()[0] != "no order" or headline.winner() == TIE:
        return meaning
    stages, arcs = [*process.stages, [str(process.outcome.name)]], unordered.arcs_
    order = np.array([next(at for at, names in enumerate(stages) if name in names) for name in arcs.columns])
    backwards = arcs.to_numpy()[order[:, None] > order].sum()
    return (
        f"{meaning} Here it repeats better with no order, where arcs may point to an earlier stage, as"
        f" {backwards} of {arcs.to_numpy().sum()} did. Check that the stages are in their true order. If so, keep them,"
        " and rely on the effects more than on single arcs."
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
        if names := [_doubt(each, unit) for each in findings if each.verdict == verdict]:
            lines.append(f"{meaning}: {'; '.join(names)}.")
    return "\n".join([*lines, _HIDDEN_CAUSES])


def _doubt(finding: Finding, unit: str) -> str:
    """Name a control that is no clear cause, with the reason or with the effect that it may still have."""
    if finding.verdict == "cannot tell":
        twins = " and ".join(finding.effect.twins)
        return f"{finding.control} ({f'hardly varies apart from {twins}' if twins else 'too few values or full rows'})"
    change = max(_changes(finding), key=lambda each: max(each["low"], -each["high"]))
    return (
        f"{finding.control} (from {_setting(change['from'])} to {_setting(change['to'])},"
        f" 95% interval {figure(change['low'])} to {figure(change['high'])}{unit})"
    )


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
    steps = [
        f"{'+' * (each['effect'] > 0)}{figure(each['effect'])}{unit} ({figure(each['low'])} to {figure(each['high'])})"
        f" at {_setting(each['to'])}"
        for each in shown
    ]
    return f"{'the effect bends; ' * finding.effect.bends}against {base}, {outcome} changes by {', '.join(steps)}"


def _setting(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.4g}"


def _plot_effects(effects: pd.DataFrame, outcome: str) -> go.Figure:
    steps = effects[["control", "from", "to"]].itertuples(index=False)
    labels = [f"{control}: {_setting(base)} to {_setting(to)}" for control, base, to in steps]
    above, below = effects["high"] - effects["effect"], effects["effect"] - effects["low"]
    margins = {"array": above.tolist(), "arrayminus": below.tolist()}
    points = go.Scatter(x=effects["effect"].tolist(), y=labels, error_x=margins, mode="markers")
    layout: dict[str, Any] = {"yaxis": {"type": "category", "autorange": "reversed"}, "height": 150 + 28 * len(labels)}
    return plots.figure("Effects, with 95% intervals", points, x=f"change in {outcome}", **layout)
