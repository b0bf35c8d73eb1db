"""The look that all dashboards share: panels, variables, annotations and layout."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as parts

from deploy.grafana.queries import increase
from tailrace_services.api.metrics import Metric

Panel = stat.Panel | timeseries.Panel
Section = Sequence[Sequence[Panel]]
"""Lines of panels. Those of a line share its width equally."""

_Panel = TypeVar("_Panel", stat.Panel, timeseries.Panel)
_SOURCE = styles.DataSourceRef(type_val="prometheus", uid="${datasource}")
_GRID_WIDTH = 24


def figure(title: str, about: str, unit: str, query: str, red_from: float | None = None) -> stat.Panel:
    steps = [parts.Threshold(color="text" if red_from is None else "green")]
    if red_from is not None:
        steps.append(parts.Threshold(value=red_from, color="red"))
    return (
        _described(stat.Panel(), title, about, unit)
        .height(4)
        .graph_mode(styles.BigValueGraphMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .thresholds(dashboard.ThresholdsConfig().mode(parts.ThresholdsMode.ABSOLUTE).steps(steps))
        .with_target(prometheus.Dataquery().ref_id("A").expr(query).instant())
    )


def chart(title: str, about: str, unit: str, queries: Mapping[str, str]) -> timeseries.Panel:
    """Draw each query under its legend."""
    panel = (
        _described(timeseries.Panel(), title, about, unit)
        .height(8)
        .line_width(2)
        .show_points(styles.VisibilityMode.NEVER)
        .color_scheme(dashboard.FieldColor().mode(parts.FieldColorModeId.PALETTE_CLASSIC))
        .legend(common.VizLegendOptions().show_legend(True).display_mode(styles.LegendDisplayMode.LIST))
        .tooltip(common.VizTooltipOptions().mode(styles.TooltipDisplayMode.MULTI).sort(styles.SortOrder.DESCENDING))
    )
    for letter, (legend, query) in zip("ABCDEF", queries.items(), strict=False):
        panel.with_target(prometheus.Dataquery().ref_id(letter).expr(query).legend_format(legend).range())
    return panel


def dashed(panel: timeseries.Panel, legends: str) -> timeseries.Panel:
    style = parts.DynamicConfigValue(id_val="custom.lineStyle", value={"fill": "dash", "dash": [8, 8]})
    return panel.override_by_regexp(f"/{legends}/", [style])


def logarithmic(panel: timeseries.Panel) -> timeseries.Panel:
    """The scale turns linear near zero, which a plain logarithm could not show."""
    scale = common.ScaleDistributionConfig().type(styles.ScaleDistribution.SYMLOG).log(10).linear_threshold(1e-5)
    return panel.scale_distribution(scale)


def board(kind: str | None, about: str, sections: Mapping[str, Section]) -> dashboard.Dashboard:
    """A kind's dashboard shows one of its pipelines at a time. With no kind, it shows any number of any kind."""
    name = kind or "overview"
    page = (
        dashboard.Dashboard(f"Tailrace: {name}")
        .uid(f"tailrace-{name}")
        .description(about)
        .tags(["tailrace"])
        .time("now-30m", "now")
        .refresh("10s")
        .tooltip(parts.DashboardCursorSync.CROSSHAIR)
        .link(
            dashboard.DashboardLink("Tailrace")
            .type(parts.DashboardLinkType.DASHBOARDS)
            .tags(["tailrace"])
            .keep_time(True)
        )
        .variables([*_variables(kind)])
        .annotations([*_annotations()])
    )
    number = 0
    for title, lines in sections.items():
        page.with_row(dashboard.Row(title).id(number := number + 1))
        for line in lines:
            for panel in line:
                page.with_panel(panel.id(number := number + 1).span(_GRID_WIDTH // len(line)))
    return page


def _described(panel: _Panel, title: str, about: str, unit: str) -> _Panel:
    return panel.title(title).description(about).unit(unit).datasource(_SOURCE)


def _variables(kind: str | None) -> list[dashboard.DatasourceVariable | dashboard.QueryVariable]:
    def values_of(label: str, matchers: str) -> dashboard.QueryVariable:
        return (
            dashboard.QueryVariable(label)
            .label(label.title())
            .datasource(_SOURCE)
            .query(f"label_values({Metric.INFO.value.name}{matchers}, {label})")
            .refresh(parts.VariableRefresh.ON_TIME_RANGE_CHANGED)
            .sort(parts.VariableSort.ALPHABETICAL_ASC)
        )

    if kind is None:
        everything = parts.VariableOption(text="All", value="$__all")
        pipeline = values_of("pipeline", '{job="$job"}').multi(True).include_all(True).current(everything)
    else:
        pipeline = values_of("pipeline", f'{{job="$job", kind="{kind}"}}')
    source = dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus")
    return [source, values_of("job", ""), pipeline]


def _annotations() -> list[dashboard.AnnotationQuery]:
    def marks(name: str, colour: str, query: str, title: str) -> dashboard.AnnotationQuery:
        return (
            dashboard.AnnotationQuery()
            .name(name)
            .datasource(_SOURCE)
            .icon_color(colour)
            .expr(query)
            .step("15s")
            .title_format(title)
            .tag_keys("pipeline,instance")
        )

    raised = f"{increase(Metric.ALERTS, over='$__rate_interval')} > 0"
    # A rule about a node has no pipeline, and the one about all nodes has no job either.
    rules = 'alertname=~"Tailrace.+", alertstate="firing", severity!="info"'
    firing = f'ALERTS{{{rules}, job="$job", pipeline=~"$pipeline|"}} or ALERTS{{{rules}, job=""}}'
    return [marks("Model alerts", "orange", raised, "{{type}}"), marks("Firing rules", "red", firing, "{{alertname}}")]
