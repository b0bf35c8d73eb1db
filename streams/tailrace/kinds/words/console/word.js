// One word: its neighbours and its stability period by period, and what was written before and after its turn.

import { withParams } from "../../address.js";
import { axis, chart, literal } from "../../chart.js";
import { h } from "../../dom.js";
import { figure, plural } from "../../format.js";
import { badge, empty } from "../../views/parts.js";
import { spikes } from "../../views/trends.js";
import { contextLines } from "./changes.js";
import { excerptList } from "./evidence.js";

const PERIODS_SHOWN = 5;
const NEIGHBOURS = 8;
const USES_FOR_A_VECTOR = 5;

export async function wordView(api, word, asked) {
  const { series } = await api.get("series", { word });
  const used = series.filter((point) => point.count > 0);
  if (!used.length) return empty("This word was not used in any period that is kept");
  const turn = turningPoint(used, asked);
  const points = tellingPoints(used, turn);
  const [contexts, ...columns] = await Promise.all([
    api.get("contexts", { word, period: turn.period }),
    ...points.map(({ period }, index) =>
      api.get("neighbours", { word, period, n: NEIGHBOURS, since: points[index - 1]?.period }),
    ),
  ]);
  const column = (each, index) => neighbourColumn(each, points[index].changed);
  return [
    columns.length
      ? h(".scroll", h(".periods", { "data-opens": "word" }, columns.map(column)))
      : empty("This word is too rare", `It takes ${USES_FOR_A_VECTOR} uses in one period to find neighbours.`),
    evidence(contexts),
    h("h3", "Likeness to its own past"),
    series.some((point) => point.cumulative != null)
      ? stabilityChart(word, series)
      : empty("This takes a second period"),
  ];
}

/** The period asked for, or else that of the sharpest change, or else the latest. */
function turningPoint(points, asked) {
  const changes = points.filter((point) => point.changed).sort((first, second) => second.score - first.score);
  return points.find((point) => point.period === asked) ?? changes[0] ?? points.at(-1);
}

/** Of the periods with a vector: the turn, the one before it, and the latest. */
function tellingPoints(used, turn) {
  const points = used.filter((point) => point.count >= USES_FOR_A_VECTOR);
  const before = points.findLast((point) => used.indexOf(point) < used.indexOf(turn));
  const kept = [...new Set([turn, before, ...points.toReversed()])].filter((point) => points.includes(point));
  return points.filter((point) => kept.indexOf(point) < PERIODS_SHOWN);
}

function neighbourColumn({ period, provisional, count, neighbours }, changed) {
  const item = (neighbour) => {
    const link = { href: withParams({ word: neighbour.word }), title: `Similarity ${figure(neighbour.similarity)}` };
    return h("li", h(neighbour.new ? "a.new" : "a", link, neighbour.word));
  };
  return h(
    changed ? "div.turn" : "div",
    h("strong", period),
    h("p.note", plural(count, "use"), provisional && " so far", changed && [" ", badge("Changed", "info")]),
    h("ol", neighbours.map(item)),
  );
}

function evidence(contexts) {
  const { period, gained, lost, before, after } = contexts;
  const side = (title, excerpts) =>
    h("div", h("h3", title), excerpts.length ? excerptList(excerpts) : h("p.note", "No such document is kept."));
  return h(
    ".evidence",
    h("h3", `Its contexts in ${period}`),
    gained.length + lost.length ? contextLines(contexts) : h("p.note", "None was gained or lost beyond chance."),
    h(".columns", side(`Before ${period}`, before), side(`In ${period}`, after)),
  );
}

function stabilityChart(word, series) {
  const x = series.map((point) => literal(point.period));
  const changes = series.filter((point) => point.changed);
  const trace = (name, key, line) => ({
    x,
    y: series.map((point) => point[key]),
    name,
    line,
    mode: "lines+markers",
    marker: { size: 5 },
  });
  const plot = (colours) => ({
    data: [
      trace("To all earlier periods", "cumulative", { color: colours.accent, width: 2 }),
      trace("To the period before", "pointwise", { color: colours.muted, width: 1.5, dash: "dot" }),
      {
        x: changes.map((point) => literal(point.period)),
        y: changes.map((point) => point.cumulative),
        name: "Changed",
        mode: "markers",
        marker: { size: 13, symbol: "diamond-open", color: colours.accent, line: { width: 2 } },
      },
    ],
    layout: {
      xaxis: axis(colours, { type: "category", showgrid: false, nticks: 4, tickangle: 0, ...spikes(colours) }),
      yaxis: axis(colours, { rangemode: "tozero", nticks: 5, hoverformat: ".2f" }),
    },
  });
  return chart(`How like its earlier use ${word} is, period by period`, plot);
}
