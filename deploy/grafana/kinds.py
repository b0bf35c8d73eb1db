"""A dashboard for each kind: what is particular to it, above what every pipeline has."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from deploy.grafana.panels import Panel, Section, board, chart, dashed, figure, logarithmic
from deploy.grafana.queries import increase, lag, level, quality, quantile, rate
from tailrace_services.api.metrics import Metric

# A kind reports a baseline's figure as BASELINE_METRIC, beside the model's METRIC. The baselines are named here,
# since any prefix would make `average_precision` one of `precision`.
_BASELINES = "(popular|own|last_value|mean|majority|frozen)_"
_NO_VISIT = "No visit scored"


def recommend() -> Dashboard:
    hit_rate = "How often the next item was in the list made just before it"
    visit = "How often an item of a returning visit was in the list as that visit began, lately."
    visit_figures = {
        "visit_hit_rate@20": ("Visit hit rate at 20", visit),
        "popular_visit_hit_rate@20": ("Popular items", "The same for popular items, which the model should beat."),
        "own_visit_hit_rate@20": ("Own most bought", "The same for each user's own most bought items."),
    }
    figures = [
        *(
            figure(title, about, "percentunit", quality(metric, "window")).no_value(_NO_VISIT)
            for metric, (title, about) in visit_figures.items()
        ),
        figure("Hit rate at 20", f"{hit_rate}, lately.", "percentunit", quality("hit_rate@20", "window")),
        _held("users", "Users that the model holds, up to `max_users`."),
        _held("items", "Items that the model holds, up to `max_items`."),
    ]
    visits = [_quality("Visit hit rate at 20", visit, "percentunit", "visit_hit_rate@20").no_value(_NO_VISIT)]
    rates = [
        _quality(f"Hit rate at {cutoff}", f"{hit_rate}, lately.", "percentunit", f"hit_rate@{cutoff}")
        for cutoff in (1, 10, 20)
    ]
    others = [
        _quality("Coverage", "The share of the items that recent lists hold.", "percentunit", "coverage"),
        _tuned("Only an ISGD model with `tune` has any."),
        _counts("Evictions", "Entries dropped at a cap, a second. Evicted users start anew.", "evicted_.+"),
    ]
    arms = "for each arm since the experiment began. `GET /experiment` says whether a difference could be chance."
    experiment = [
        _each("Click-through rate", f"Clicks for each item shown, {arms}", "percentunit", "click_through_rate"),
        _each("Conversions per user", f"Conversions for each user, {arms}", "short", "conversions_per_user"),
        _counts(
            "Feedback",
            "Items shown, clicks and conversions a second, and feedback that counted for no arm.",
            "impressions|clicks|conversions|uncounted_feedback",
        ),
    ]
    return _kind_board(
        "recommend",
        "Hit rates beside those of the baselines, and the experiment.",
        [figures, visits, rates, others],
        Experiment=[experiment],
    )


def predict() -> Dashboard:
    figures = [
        figure("Labels", "Learned in the time shown.", "short", increase(Metric.MODEL_COUNTS, 'type="labels"')),
        _held("waiting_predictions", "Predictions whose label has not come yet."),
        _held("features", "Features that the model knows, up to `max_features`."),
        figure(
            "Model restarts",
            "Models that diverged and started afresh in the time shown.",
            "short",
            increase(Metric.MODEL_COUNTS, 'type="model_restarts"'),
            red_from=1,
        ),
    ]
    regression = [
        _score("RMSE", "rmse", "The root mean squared error. Lower is better."),
        _score("MAE", "mae", "The mean absolute error. Lower is better."),
        _score("Interval coverage", "interval_coverage", "The share of labels inside their interval.", "percentunit"),
    ]
    classes = [
        _score("Recall", "recall", "The share of the positive cases that were caught.", "percentunit"),
        _score("Precision", "precision", "The share of the positive predictions that were right.", "percentunit"),
        _score("Accuracy", "accuracy", "It says little if the majority's is high too.", "percentunit"),
    ]
    probabilities = [
        _score("Log loss", "log_loss", "How far the probabilities were from the labels. Lower is better."),
        _score("AUC", "auc", "How often a positive case was ranked above another. Chance gets 0.5."),
        _score("Average precision", "average_precision", "Precision over all thresholds."),
        _score("Calibration error", "calibration_error", "How far probabilities were from rates. Lower is better."),
    ]
    importance = chart(
        "Feature importance",
        "Each feature's share in the default model's predictions, roughly. It is given for those named in `watch`.",
        "percentunit",
        {"{{metric}}": quality("importance[(].+", "window")},
    ).no_value("No feature is in `watch`")
    others = [
        _tuned("They are the live model's. A River model has them only with `tune`."),
        _counts("Labels", "What became of labels sent apart from their events, a second.", ".+_labels"),
        _counts(
            "Lost predictions", "Predictions that were withheld, or never got a label, a second.", ".+_predictions"
        ),
    ]
    scores = {"Regression": [regression], "Classification": [classes, probabilities]}
    return _kind_board(
        "predict", "Live error, the tuner's path, and how labels arrive.", [figures, [importance], others], **scores
    )


def words() -> Dashboard:
    figures = [
        _alerts("Emerging stories", "Stories reported in the time shown.", "emerging"),
        _alerts("Changes of meaning", "Words reported in the time shown.", "semantic_change"),
        _held("words", "Words in the vocabulary."),
        _held("phrases", "Phrases learned from the stream."),
        _held("periods", "Closed periods that can be queried."),
        _held("open_periods", "Periods that still take documents."),
    ]
    stories = chart(
        "Stories and changes of meaning",
        "Reported in the hour before. The console names them, with excerpts.",
        "short",
        {"{{type}}": increase(Metric.ALERTS, 'type=~"emerging|semantic_change"', over="1h")},
    )
    charts = [
        _counts("Tokens", "Read a second, and those among them that were copies of other text.", "(copied_)?tokens"),
        _counts(
            "Documents out of period",
            "Documents whose period had closed, or lay far from the rest, a second.",
            ".+_documents",
        ),
        _counts("Evictions", "Words dropped from a full vocabulary, a second.", "evicted_words"),
    ]
    return _kind_board(
        "words", "Emerging stories, changes of meaning, the vocabulary and its periods.", [figures, [stories], charts]
    )


def experts() -> Dashboard:
    figures = [
        _alerts("Shifts of expertise", "Authors reported to have changed area in the time shown.", "expertise_shift"),
        _held("publications", "Publications held, up to `max_publications`."),
        _held("authors", "Authors of those publications."),
        _held("areas", "Areas, on all levels of the hierarchy."),
    ]
    charts = [
        chart(
            "Modularity",
            "How cleanly the areas divide the network. Random areas would score 0.",
            "short",
            {"modularity": quality("modularity", "stream")},
        ),
        chart(
            "Refinements",
            "How often the hierarchy has been worked over.",
            "short",
            {"refinements": level(Metric.MODEL_COUNTS, 'type="refinements"')},
        ),
        _counts(
            "Publications gone", "Replaced, withdrawn, or evicted at the cap, a second.", "replaced|removed|evicted"
        ),
    ]
    return _kind_board("experts", "The network, its areas, and authors who move.", [figures, charts])


def _kind_board(kind: str, about: str, model: Section, **sections: Section) -> Dashboard:
    flow = [
        chart(
            "Records",
            "Committed a second.",
            "cps",
            {"learned": rate(Metric.EVENTS), "rejected": rate(Metric.REJECTED)},
        ),
        chart("Lag", "Input offsets that are not yet committed.", "short", {"lag": lag()}),
        chart(
            "Event to commit",
            "From a record's timestamp to its commit.",
            "s",
            {f"p{share * 100:.0f}": quantile(share, Metric.LATENCY, "pipeline") for share in (0.5, 0.99)},
        ),
    ]
    state = [
        chart("Tables", "Entries in each table. All have a cap.", "short", {"{{table}}": level(Metric.SIZE)}),
        chart(
            "Snapshot size",
            "The stored size of the pipeline's models.",
            "bytes",
            {"shard {{shard}}": level(Metric.SNAPSHOT_SIZE)},
        ),
    ]
    return board(kind, about, {"Model": model, **sections, "Stream and state": [flow, state]})


def _held(table: str, about: str) -> Panel:
    return figure(table.replace("_", " ").capitalize(), about, "short", level(Metric.SIZE, f'table="{table}"'))


def _alerts(title: str, about: str, alert_type: str) -> Panel:
    return figure(title, about, "short", increase(Metric.ALERTS, f'type="{alert_type}"'))


def _counts(title: str, about: str, types: str) -> Panel:
    return chart(title, about, "cps", {"{{type}}": rate(Metric.MODEL_COUNTS, f'type=~"{types}"')})


def _quality(title: str, about: str, unit: str, metric: str) -> Panel:
    query = quality(f"({_BASELINES})?{metric}", "window")
    return dashed(chart(title, about, unit, {"{{metric}}": query}), f"^{_BASELINES}.+")


def _each(title: str, about: str, unit: str, metric: str) -> Panel:
    """An arm's figure is named METRIC(ARM)."""
    return chart(title, about, unit, {"{{metric}}": quality(f"{metric}[(].+", "stream")}).no_value("No experiment")


def _score(title: str, metric: str, about: str, unit: str = "short") -> Panel:
    about += " It is measured on what was published for the latest 1,000 labels."
    return _quality(title, about, unit, metric).no_value("Not measured for this pipeline")


def _tuned(note: str) -> Panel:
    about = f"The values that the tuner has put to use. {note}"
    panel = chart("Tuned settings", about, "none", {"{{setting}}": level(Metric.TUNED)})
    return logarithmic(panel).no_value("Nothing is tuned")
