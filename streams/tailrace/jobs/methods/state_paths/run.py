"""Finds the states and their paths, and reports on them."""

import numpy as np
import pandas as pd
from plotly import graph_objects as go

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.errors import JobError
from tailrace.jobs.methods.state_paths import Options
from tailrace.jobs.methods.state_paths.panel import Panel, read_interventions, read_panel
from tailrace.jobs.methods.state_paths.timelines import timeline
from tailrace.jobs.result import Headline, Result
from tailrace.offline.states.clusters import OrderedStates, state_rules
from tailrace.offline.states.paths import StatePaths, check_size, influence

__all__ = ["run"]

_LEVEL = 0.05
_PATTERNS_LISTED = 200
_CAUTION = (
    "States are clusters, so a visit near a border can change state by noise alone. Long histories hold more patterns,"
    " and entities that drop out bias the last states."
)


def run(context: Context, options: Options) -> Result:
    check_size(len(context.data), options.max_length, options.skips, options.permutations, 2 if options.group else 0)
    panel = read_panel(context.data, options)
    for name in (name for name in options.show if name not in panel.entities.index):
        raise JobError(f"--show {name!r} is no {options.entity!r} in {context.data.name}")
    given = read_interventions(context.read(options.interventions), options, panel) if options.interventions else None
    order_by = list(panel.measures.columns).index(panel.order_by)
    with context.terminal.progress("Clustering", None):
        model = OrderedStates(options.states, order_by, options.higher_is_better, options.seed)
        states = model.fit_predict(panel.transformed.to_numpy())
    visits = panel.visits.assign(state=states)
    entities = _entities(panel, visits)
    with context.terminal.progress("Counting paths", None):
        paths = StatePaths(options.max_length, options.skips, options.permutations, options.seed)
        paths.fit(np.split(states, entities["visits"].cumsum().to_numpy()[:-1]), entities.get("group"))
    patterns = _patterns(paths, bool(options.group))
    tables = {
        "states": _profiles(panel, visits),
        "rules": state_rules(panel.measures, states),
        "first_and_last": _first_and_last(entities, options.states),
        **({"outcomes": _outcomes(entities)} if options.outcome else {}),
        "measures": influence(panel.transformed, states, visits["entity"].to_numpy(), options.tolerance),
        "patterns": patterns[:_PATTERNS_LISTED],
    }
    timelines = [timeline(name, visits, options.states, given) for name in options.show or _liveliest(entities, given)]
    return Result(
        summary=_summary(options, panel, paths, patterns, tables.get("outcomes")),
        headline=_persistence(visits, paths),
        figures=[_plot_transitions(paths), *timelines],
        tables=tables,
        details={"transitions": paths.transitions_, "measures": list(panel.measures.columns)},
        files={"visits.csv": visits, "entities.csv": entities.reset_index(), "all_patterns.csv": patterns},
        notes=[_CAUTION, *([] if given is None else ["A treatment next to a change of state shows no cause."])],
    )


def _entities(panel: Panel, visits: pd.DataFrame) -> pd.DataFrame:
    changed = visits.groupby("entity")["state"].diff().abs() > 0
    by_entity = visits.assign(changed=changed).groupby("entity")
    return panel.entities.join(
        by_entity.agg(
            visits=("state", "size"),
            changes=("changed", "sum"),
            first_state=("state", "first"),
            last_state=("state", "last"),
        )
    )


def _liveliest(entities: pd.DataFrame, interventions: pd.DataFrame | None) -> list[str]:
    """Prefer entities with a treatment to draw."""
    treated = entities.index.isin([] if interventions is None else interventions["entity"])
    return list(entities.assign(treated=treated).nlargest(3, ["treated", "changes"]).index)


def _profiles(panel: Panel, visits: pd.DataFrame) -> pd.DataFrame:
    by_state = panel.measures.groupby(visits["state"])
    return by_state.size().to_frame("visits").join(by_state.median().add_prefix("median ")).reset_index()


def _patterns(paths: StatePaths, grouped: bool) -> pd.DataFrame:
    table: pd.DataFrame = paths.patterns_.assign(
        pattern=[" → ".join(map(str, each)) for each in paths.patterns_["pattern"]]
    )
    if not grouped:
        return table
    table = table.join(paths.group_shares_.add_prefix("share in ")).assign(p_corrected=paths.p_values_)
    return table.sort_values("p_corrected", kind="stable")


def _first_and_last(entities: pd.DataFrame, states: int) -> pd.DataFrame:
    rows = []
    for group, members in entities.groupby("group") if "group" in entities else [("all", entities)]:
        for visit in ("first", "last"):
            shares = np.bincount(members[f"{visit}_state"], minlength=states) / len(members)
            rows.append([group, len(members), members["visits"].mean(), visit, *shares])
    columns = ["group", "entities", "mean_visits", "visit", *(f"state_{each}" for each in range(states))]
    return pd.DataFrame(rows, columns=columns)


def _outcomes(entities: pd.DataFrame) -> pd.DataFrame:
    shares = pd.crosstab(entities["last_state"], entities["outcome"], normalize="index").add_prefix("share with ")
    return entities.groupby("last_state").size().to_frame("entities").join(shares).reset_index()


def _persistence(visits: pd.DataFrame, paths: StatePaths) -> Headline:
    """The baselines are the exact means over all shuffles."""
    counts = visits.groupby(["entity", "state"]).size().unstack(fill_value=0).to_numpy()
    totals, steps = counts.sum(axis=0), paths.transitions_.sum()
    scores = {
        "the states found": np.trace(paths.transitions_) / steps,
        "shuffled over all visits": np.sum(totals * (totals - 1)) / (len(visits) * (len(visits) - 1)),
        "shuffled within each entity": np.sum(counts * (counts - 1) / counts.sum(axis=1, keepdims=True)) / steps,
    }
    return Headline("share of steps that keep their state", scores, f"over {steps:,} steps from a visit to the next")


def _summary(
    options: Options, panel: Panel, paths: StatePaths, patterns: pd.DataFrame, outcomes: pd.DataFrame | None
) -> str:
    steps = paths.transitions_ / paths.transitions_.sum()
    lines = [
        f"{len(panel.visits):,} visits of {len(panel.entities):,} entities fall into {options.states} states."
        f" State 0 has the {'highest' if options.higher_is_better else 'lowest'} {panel.order_by}, and counts as best.",
        f"From one visit to the next, {np.trace(steps):.0%} stay, {np.triu(steps, 1).sum():.0%} get worse"
        f" and {np.tril(steps, -1).sum():.0%} get better.",
    ]
    if options.group:
        clear = patterns["pattern"][patterns["p_corrected"] <= _LEVEL]
        found = f"The groups of {options.group} differ in {len(clear):,} patterns, most clearly {', '.join(clear[:3])}."
        lines.append(
            found if len(clear) else f"No pattern differs between the groups of {options.group} by more than chance."
        )
    if outcomes is not None and len(outcomes) > 1:
        best, worst = outcomes.filter(like="share with ").iloc[[0, -1]].to_dict("records")
        rising = max(best, key=lambda column: worst[column] - best[column])
        first, last = outcomes["last_state"].iloc[[0, -1]]
        lines.append(
            f"{options.outcome} is {str(rising).removeprefix('share with ')} for {best[rising]:.0%} of those last"
            f" seen in state {first}, and for {worst[rising]:.0%} of those last seen in state {last}."
        )
    return "\n".join(lines)


def _plot_transitions(paths: StatePaths) -> go.Figure:
    counts = paths.transitions_
    names = [str(each) for each in range(len(counts))]
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    figure = plots.heatmap("Steps between states, shaded by their share of the row", shares, names, names, "to", "from")
    return figure.update_traces(text=counts.tolist(), texttemplate="%{text}").update_layout(
        height=200 + 45 * len(names)
    )
