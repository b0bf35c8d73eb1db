// A pipeline's quality and pace over time, and what it holds.

import { pipelineLink, withParams } from "../address.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { count, figure, NOTHING, sentence } from "../format.js";
import { lately, measuresOf, metricLabel, metricMeaning, metricValue } from "../metrics.js";
import { rates } from "../views/health.js";
import { card, choices, countsCard, empty, table, tile, tiles } from "../views/parts.js";
import { qualityChart, trendChart } from "../views/trends.js";
import { liveAlertList } from "./alerts.js";

const SPANS = new Map([
  ["15m", 900],
  ["1h", 3600],
  ["24h", 86400],
]);
const PACE = "Events a second";
const ALERTS_MARKED = 200;
const ALERTS_LISTED = 4;
const SECONDS_SHOWN_UP_TO_MS = 420_000;

export function monitorPage(visit, name) {
  return visit.live(async (params) => {
    const span = SPANS.has(params.span) ? params.span : "15m";
    const [history, { alerts }] = await Promise.all([
      get(`pipelines/${name}/history`, { seconds: SPANS.get(span) }),
      get("alerts", { pipeline: name, limit: ALERTS_MARKED }),
    ]);
    const status = visit.status(name);
    const all = measuresOf(status);
    const measure = all.find((each) => each.name === params.metric) ?? all[0];
    const shown = all.filter((each) => (measure.headline ? each.headline : each === measure));
    const pace = rates(history);
    const series = seriesOf(history, alerts);
    const spans = choices(
      "Time span",
      [...SPANS.keys()].map((each) => [each, withParams({ span: each }), each === span]),
    );
    const unmarked = { ...series, marks: [] };
    const lagCard = trendCard({ title: "Lag, in records" }, history.lag, unmarked);
    return [
      summary(status, shown, pace.at(-1)),
      measure
        ? [qualityCard(measure, all, series, spans), h(".columns", trendCard({ title: PACE }, pace, unmarked), lagCard)]
        : [trendCard({ title: PACE, aside: spans }, pace, series, "large"), lagCard],
      card(
        { title: "Latest alerts", aside: h("a", { href: pipelineLink(name, "alerts") }, "All alerts") },
        liveAlertList(alerts.slice(-ALERTS_LISTED)),
      ),
      h(".columns", countsCard("State", status.sizes), countsCard("Counts", status.counts)),
      shardsCard(status.shards),
    ];
  });
}

function seriesOf({ times, metrics }, alerts) {
  const x = times.map((time) => new Date(time));
  const marks = alerts.map((alert) => ({ ...alert, x: new Date(alert.published) }));
  const scale = {
    tickformat: x.at(-1) - x[0] < SECONDS_SHOWN_UP_TO_MS ? "%H:%M:%S" : "%H:%M",
    hoverformat: "%e %b, %H:%M:%S",
  };
  return { x, metrics, scale, marks: marks.filter((mark) => mark.x >= x[0] && mark.x <= x.at(-1)) };
}

function summary(status, shown, pace) {
  const overall = (name) =>
    name in status.window_metrics &&
    status.metrics[name] != null &&
    `${metricValue(name, status.metrics[name])} overall`;
  const alerts = Object.values(status.alerts).reduce((sum, number) => sum + number, 0);
  return tiles(
    shown.map(({ name }) => tile(metricLabel(name), metricValue(name, lately(status, name)), overall(name))),
    tile("Events", count(status.events), pace != null && `${figure(pace)} a second`),
    tile("Lag", count(status.lag), "records to learn"),
    tile("Rejected", count(status.rejected), "dead letters"),
    tile("Alerts", count(alerts), "raised in all"),
  );
}

const collecting = () =>
  empty("Nothing to draw yet", "The node takes a sample every two seconds while the pipeline runs on it.");

function qualityCard(measure, all, series, spans) {
  const options = all.map(({ name }) => [metricLabel(name), withParams({ metric: name }), name === measure.name]);
  const measured = series.metrics[measure.name]?.some((value) => value != null);
  return card(
    {
      title: "Quality",
      note: metricMeaning(measure.name),
      aside: h(".row", all.length > 1 && choices("Metric", options), spans),
    },
    measured ? qualityChart(measure, series, "large") : empty("Nothing has been scored yet"),
  );
}

function trendCard(head, y, series, size) {
  const drawable = y.some((value) => value != null);
  const format = y.some((value) => value > 4) ? {} : { range: [0, 4], dtick: 1 };
  return card(
    head,
    drawable ? trendChart(head.title, [{ label: head.title, y }], { ...series, format }, size) : collecting(),
  );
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
