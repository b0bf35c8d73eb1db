// A pipeline's quality and pace over time, and what it holds.

import { pipelineLink, withParams } from "../address.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { count, figure, NOTHING, sentence } from "../format.js";
import { lately, measures, measuresOf, metricLabel, metricMeaning, metricValue, qualityLines } from "../metrics.js";
import { isKnown, rates } from "../views/health.js";
import { card, choices, countsCard, empty, table, tile, tiles } from "../views/parts.js";
import { timeline } from "../views/timeline.js";
import { liveAlertList } from "./alerts.js";

const SPANS = new Map([
  ["15m", 900],
  ["1h", 3600],
  ["24h", 86400],
  ["7d", 7 * 86400],
  ["90d", 90 * 86400],
]);
const AXES = new Map([
  ["time", "Clock"],
  ["event_time", "Event time"],
]);
const POINTS = 1000;
const ALERTS_MARKED = 200;
const ALERTS_LISTED = 4;

export function monitorPage(visit, name) {
  return visit.live(async (params) => {
    const span = SPANS.has(params.span) ? params.span : "15m";
    const axis = AXES.has(params.axis) ? params.axis : "time";
    const ask = (more) => get(`pipelines/${name}/history`, { seconds: SPANS.get(span), points: POINTS, ...more });
    const [history, byEvents, { alerts }] = await Promise.all([
      ask(),
      axis !== "time" && ask({ axis }),
      get("alerts", { pipeline: name, limit: ALERTS_MARKED }),
    ]);
    const status = visit.status(name);
    // While the pipeline restores, its history is all that says which metrics it has.
    const all = isKnown(status) ? measuresOf(status) : measures(latest(history));
    const measure = all.find((each) => each.name === params.metric) ?? all[0];
    const shown = all.filter((each) => (measure.headline ? each.headline : each === measure));
    const pace = rates(history);
    const clock = seriesOf(history.times, history, alerts, "published");
    const series = byEvents ? seriesOf(byEvents.event_times, byEvents, alerts, "time") : clock;
    const spans = [...SPANS.keys()].map((each) => [each, withParams({ span: each }), each === span]);
    const axes = [...AXES].map(([each, label]) => [label, withParams({ axis: each }), each === axis]);
    const controls = h(".row", choices("Axis", axes), choices("Time span", spans));
    const unmarked = { ...clock, marks: [] };
    const first = measure
      ? qualityCard(measure, all, series, controls)
      : trendCard({ title: "Events learned", aside: controls }, series.events, series, "large");
    return [
      summary(status, shown, pace.at(-1)),
      first,
      h(
        ".columns",
        trendCard({ title: "Events a second" }, pace, unmarked),
        trendCard({ title: "Lag, in records" }, history.lag, unmarked),
      ),
      card(
        { title: "Latest alerts", aside: h("a", { href: pipelineLink(name, "alerts") }, "All alerts") },
        liveAlertList(alerts.slice(-ALERTS_LISTED)),
      ),
      isKnown(status) && h(".columns", countsCard("State", status.sizes), countsCard("Counts", status.counts)),
      shardsCard(status.shards),
    ];
  });
}

const latest = ({ metrics }) => Object.fromEntries(Object.entries(metrics).map(([name, all]) => [name, all.at(-1)]));

/** `when` names the time of an alert that lies on this axis. */
function seriesOf(times, { metrics, events }, alerts, when) {
  const x = times.map((time) => new Date(time));
  const marks = alerts.map((alert) => ({ ...alert, x: new Date(alert[when]) }));
  return { x, metrics, events, marks: marks.filter((mark) => mark.x >= x[0] && mark.x <= x.at(-1)) };
}

function summary(status, shown, pace) {
  const overall = (name) =>
    name in status.window_metrics &&
    status.metrics[name] != null &&
    `${metricValue(name, status.metrics[name])} overall`;
  const alerts = Object.values(status.alerts).reduce((sum, number) => sum + number, 0);
  const known = (label, value, note) => (isKnown(status) ? tile(label, value, note) : tile(label, NOTHING));
  return tiles(
    shown.map(({ name }) => known(metricLabel(name), metricValue(name, lately(status, name)), overall(name))),
    known("Events", count(status.events), pace != null && `${figure(pace)} a second`),
    known("Lag", count(status.lag), "records to learn"),
    known("Dead letters", count(status.open_dead_letters), "open"),
    known("Alerts", count(alerts), status.shards[0].generation > 1 ? "raised since the reset" : "raised in all"),
  );
}

const collecting = () => empty("Nothing to draw yet", "A sample is taken every two seconds while the pipeline runs.");

function qualityCard(measure, all, series, controls) {
  const options = all.map(({ name }) => [metricLabel(name), withParams({ metric: name }), name === measure.name]);
  const show = (value) => metricValue(measure.name, value);
  const lines = qualityLines(measure, series.metrics);
  const measured = series.metrics[measure.name]?.some((value) => value != null);
  return card(
    { title: "Quality", note: metricMeaning(measure.name), aside: controls },
    all.length > 1 && h(".row", choices("Metric", options)),
    measured ? timeline(lines[0].label, lines, { ...series, show }, "large") : empty("Nothing has been scored yet"),
  );
}

function trendCard(head, y, series, size) {
  const drawable = y.some((value) => value != null);
  return card(head, drawable ? timeline(head.title, [{ label: head.title, y }], series, size) : collecting());
}

function shardsCard(shards) {
  const columns = [
    ["Shard", (shard) => shard.shard],
    ["This node's role", (shard) => sentence(shard.role)],
    ["State", (shard) => sentence(shard.state)],
    ["Generation", (shard) => count(shard.generation), "number"],
    ["Journal entry", (shard) => count(shard.sequence), "number"],
    ["Digest at the last snapshot", (shard) => h("code", shard.digest?.slice(0, 12) ?? NOTHING), "number"],
  ];
  return card({ title: "Shards" }, table(columns, shards));
}
