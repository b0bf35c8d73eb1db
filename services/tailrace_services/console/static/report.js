// The page that `evaluate --report` writes. A kind's own report.js takes the place of findings.js.

import { h, morph } from "./dom.js";
import { findingCards } from "./findings.js";
import { count, figure, plural, sentence } from "./format.js";
import { measures, metricLabel, metricMeaning, metricValue } from "./metrics.js";
import { alertList } from "./views/alerts.js";
import { card, countsCard, empty, heading, table, tile } from "./views/parts.js";
import { qualityChart, trendChart } from "./views/trends.js";

const ALERTS_UNFOLDED = 10;
const TILES_IN_A_ROW = 6;
const ROW_SCALE = { fixedrange: false, hoverformat: ",", title: { text: "Rows read", font: { size: 12 } } };

const rowOf = (alert) => alert.input.offset + 1;
const firstOf = (shown, total) => shown < total && `The first ${count(shown)} of ${count(total)}.`;

function scoreTiles({ metrics }) {
  const score = ({ name, baselines }) => {
    const beside = baselines.map(({ key, label }) => `${label}: ${metricValue(name, metrics[key])}`);
    return tile(metricLabel(name), metricValue(name, metrics[name]), h("span.lines", beside.join("\n") || "over the whole file"));
  };
  return measures(metrics).map(score);
}

function trendCards({ rows, metrics, sizes, alerts }, overall) {
  const marks = alerts.map((alert) => ({ ...alert, x: Math.min(rowOf(alert), rows.at(-1)) }));
  const series = { x: rows, metrics, marks, scale: ROW_SCALE };
  const quality = (measure, size) =>
    card(
      { title: metricLabel(measure.name), note: size && metricMeaning(measure.name) },
      metrics[measure.name].some((value) => value != null)
        ? qualityChart(measure, series, size)
        : empty("Not measured"),
    );
  const latest = Object.fromEntries(Object.entries(metrics).map(([name, values]) => [name, values.at(-1)]));
  const [headline, ...others] = measures({ ...latest, ...overall });
  if (headline)
    return [
      quality(headline, "large"),
      others.length > 0 &&
        h(
          ".multiples",
          others.map((each) => quality(each)),
        ),
    ];
  const [name, y] = Object.entries(sizes)[0] ?? [];
  if (!name) return null;
  const title = `${sentence(name)} held`;
  return card({ title }, trendChart(title, [{ label: title, y }], series, "large"));
}

function alertsCard(alerts, total) {
  const list = (some) => alertList(some, (alert) => `row ${count(rowOf(alert))}`);
  const folded = alerts.slice(ALERTS_UNFOLDED);
  return card(
    { title: "Alerts", note: firstOf(alerts.length, total) },
    alerts.length ? list(alerts.slice(0, ALERTS_UNFOLDED)) : empty("No alerts"),
    folded.length > 0 && h("details", h("summary", plural(folded.length, "more alert")), list(folded)),
  );
}

function rejectionsCard(rejections, total) {
  const columns = [
    ["Line", ([line]) => count(line)],
    ["Reason", ([, reason]) => reason, "wide"],
  ];
  return (
    total > 0 && card({ title: "Rejected rows", note: firstOf(rejections.length, total) }, table(columns, rejections))
  );
}

function reportPage({ pipeline, kind, file, version, result, findings }) {
  const alerts = Object.values(result.alerts).reduce((sum, number) => sum + number, 0);
  const scores = scoreTiles(result);
  const totals = [
    tile("Events", count(result.events), `in ${figure(result.seconds)} s`),
    tile("Rejected", count(result.rejected), "rows"),
    tile("Alerts", count(alerts), "raised in all"),
  ];
  return [
    heading(pipeline, `This ${kind} pipeline, run over ${file} by Tailrace ${version}.`),
    h(scores.length + totals.length > TILES_IN_A_ROW ? "dl.tiles.roomy" : "dl.tiles", scores, totals),
    trendCards(findings, result.metrics),
    alertsCard(findings.alerts, alerts),
    findingCards(findings.answers),
    rejectionsCard(findings.rejections, result.rejected),
    h(".columns", countsCard("State", result.sizes), countsCard("Counts", result.counts)),
  ];
}

morph(document.querySelector("main"), reportPage(JSON.parse(document.getElementById("data").textContent)));
