// Follow a word: its neighbours and its stability, period by period, beside the words that changed most.

import { withParams } from "../../address.js";
import { get } from "../../api.js";
import { axis, chart, literal } from "../../chart.js";
import { h } from "../../dom.js";
import { figure, plural } from "../../format.js";
import { changeList } from "./changes.js";
import { lookUp, select } from "../../views/forms.js";
import { card, empty } from "../../views/parts.js";
import { spikes } from "../../views/trends.js";

const PERIODS_SHOWN = 5;
const NEIGHBOURS_SHOWN = 8;
// A neighbour is new if it was not among this many before. With fewer, every reshuffle would stand out.
const NEIGHBOURS = 20;
const CHANGES = 12;
const USES_FOR_A_VECTOR = 5;

export const alertParams = ({ type, subject, details }) =>
  type === "semantic_change" && { word: subject, period: details.period };

export async function page(visit, { name, api, examples }) {
  const { alerts } = await get("alerts", { pipeline: name, limit: 100 });
  const changed = alerts.filter(
    (alert) => alert.type === "semantic_change" && (alert.by ?? undefined) === visit.params.by,
  );
  const offered = [...new Set([...changed.map((alert) => alert.subject).reverse(), ...examples.words])].slice(0, 6);
  visit.assume({ word: offered[0] });
  return h(
    ".columns.leaning",
    card(
      {
        title: "Neighbours over time",
        note: "The words used most like it. Those that were far from it a column earlier stand out.",
      },
      lookUp(visit, { name: "word", label: "Word", action: "Follow", examples: offered }),
      visit.live(({ word, period }) => (word ? story(api, word, period) : empty("Name a word")), 5),
    ),
    visit.live(
      ({ period }) => api.get("changes", { period, n: CHANGES }).then((changes) => changesCard(changes, period)),
      5,
    ),
  );
}

function changesCard(changes, period) {
  const periods = [["", "Latest"], ...changes.periods.toReversed().map((each) => [each, each])];
  const note = `${changes.period}${changes.provisional ? ", still open" : ""} · ${plural(changes.documents, "document")}`;
  return card(
    { title: "Changed most, by score", note, aside: select("Period", "period", periods, period) },
    changeList(changes, (word) => withParams({ word })),
  );
}

async function story(api, word, period) {
  const { series } = await api.get("series", { word });
  const periods = tellingPeriods(
    series.filter((point) => point.count >= USES_FOR_A_VECTOR),
    period,
  );
  if (!periods.length)
    return empty("This word is too rare", `It takes ${USES_FOR_A_VECTOR} uses in one period to find neighbours.`);
  const columns = await Promise.all(
    periods.map((each) => api.get("neighbours", { word, period: each, n: NEIGHBOURS })),
  );
  return [
    h(
      ".scroll",
      h(
        ".periods",
        columns.map((column, index) => neighbourColumn(column, columns[index - 1])),
      ),
    ),
    h("h3", "Likeness to its own past"),
    series.some((point) => point.cumulative != null)
      ? stabilityChart(word, series)
      : empty("This takes a second period"),
  ];
}

/** The period asked for, or else that of the sharpest change, with the one before it and the latest. */
function tellingPeriods(points, asked) {
  const periods = points.map((point) => point.period);
  const scores = points.map((point) => point.score ?? -Infinity);
  const turn = periods.includes(asked) ? periods.indexOf(asked) : scores.indexOf(Math.max(...scores));
  const wanted = new Set([periods[turn], periods[turn - 1], ...periods.toReversed()].filter(Boolean));
  const kept = [...wanted].slice(0, PERIODS_SHOWN);
  return periods.filter((period) => kept.includes(period));
}

function neighbourColumn({ period, provisional, count, neighbours }, before) {
  const isNew = (word) => before && !before.neighbours.some((neighbour) => neighbour.word === word);
  const item = ({ word, similarity }) =>
    h(
      "li",
      h(isNew(word) ? "a.new" : "a", { href: withParams({ word }), title: `Similarity ${figure(similarity)}` }, word),
    );
  return h(
    "div",
    h("strong", period),
    h("p.note", plural(count, "use"), provisional && " so far"),
    h("ol", neighbours.slice(0, NEIGHBOURS_SHOWN).map(item)),
  );
}

function stabilityChart(word, series) {
  const x = series.map((point) => literal(point.period));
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
    ],
    layout: {
      xaxis: axis(colours, { type: "category", showgrid: false, nticks: 4, tickangle: 0, ...spikes(colours) }),
      yaxis: axis(colours, { rangemode: "tozero", nticks: 5, hoverformat: ".2f" }),
    },
  });
  return chart(`How like its earlier use ${word} is, period by period`, plot);
}
