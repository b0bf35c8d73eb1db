// Lines over time, with alerts marked. Plotly alone would take over a second to load.

import { h, svg } from "../dom.js";
import { figure, moment, sentence } from "../format.js";

const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const GRID = 1000;
const MOST_READINGS = 120;
const MOST_TICKS = 4;
const [MINUTE, HOUR, DAY] = [60e3, 3600e3, 86400e3];
const TIME_STEPS = [1e3, 5e3, 15e3, 30e3, ...[1, 2, 5, 15, 30].map((n) => n * MINUTE), HOUR, 3 * HOUR, 6 * HOUR, DAY];

/** `lines` are `{label, y}`, of which the first leads. `x` holds dates in order, and `marks` are `{x, type, subject}`. */
export function timeline(description, lines, { x, marks, show = figure }, size = "medium") {
  const values = lines.flatMap(({ y }) => y).filter((value) => value != null);
  const levels = roundLevels(Math.min(0, ...values), Math.max(...values));
  const across = (time) => (x.at(-1) - x[0] ? (time - x[0]) / (x.at(-1) - x[0]) : 0.5);
  const down = (value) => (levels.at(-1) - value) / (levels.at(-1) - levels[0]);
  const level = (value) => [
    svg("line.grid", { x2: "100%", y1: share(down(value)), y2: share(down(value)) }),
    svg("text.level", { x: -8, y: share(down(value)) }, value >= 1e6 ? SHORT.format(value) : show(value)),
  ];
  const tick = ([time, label]) => svg("text.tick", { x: share(across(time)), y: "100%", dy: 18 }, label);
  const line = ({ y }, index) => svg(`path.series-${index}`, { d: pathOf(x.map(across), y, down) });
  const mark = ({ x: time, type, subject }) =>
    svg(
      "g.mark",
      svg("title", `${sentence(type)}: ${subject}`),
      svg("line", { x1: share(across(time)), x2: share(across(time)), y2: "100%" }),
      svg("circle", { cx: share(across(time)), r: 5 }),
    );
  const key = lines.map(({ label }, index) => h(`li.series-${index}`, label));
  return h(
    `figure.timeline.${size}`,
    size === "large" && h("ul.key", key, marks.length > 0 && h("li.mark", "Alert")),
    svg(
      "svg",
      { role: "img", "aria-label": description },
      levels.map(level),
      timeTicks(+x[0], +x.at(-1)).map(tick),
      svg("svg", { viewBox: `0 0 ${GRID} ${GRID}`, preserveAspectRatio: "none" }, lines.map(line).toReversed()),
      readings(lines, x, across, show),
      marks.map(mark),
    ),
  );
}

const share = (part) => `${(100 * part).toFixed(2)}%`;

/** A gap in the values is a gap in the line, and a lone value is a dot. */
function pathOf(places, y, down) {
  const point = (value, index) => `${(GRID * places[index]).toFixed(1)} ${(GRID * down(value)).toFixed(1)}`;
  const step = (value, index) => (y[index - 1] == null ? `M${point(value, index)}h0` : `L${point(value, index)}`);
  return y.map((value, index) => (value == null ? "" : step(value, index))).join("");
}

/** Strips that show the figures under the pointer. */
function readings(lines, x, across, show) {
  const latest = new Map(x.map((time, index) => [Math.round(across(time) * MOST_READINGS), index]));
  const chosen = [...latest.values()];
  const middles = chosen.slice(1).map((index, before) => (across(x[chosen[before]]) + across(x[index])) / 2);
  const edges = [0, ...middles, 1];
  return chosen.map((index, place) =>
    svg(
      "rect.reading",
      { x: share(edges[place]), width: share(edges[place + 1] - edges[place]), height: "100%" },
      svg("title", [moment(x[index]), ...lines.map(({ label, y }) => `${label}: ${show(y[index])}`)].join("\n")),
    ),
  );
}

function roundLevels(low, high) {
  const rough = (high - low || MOST_TICKS) / MOST_TICKS;
  const step = [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(rough))).find((each) => each >= rough);
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
  return Array.from({ length: Math.max(last - first, 1) + 1 }, (_, index) => (first + index) * step);
}

/** Round times of the reader's own day, with their labels. */
function timeTicks(first, last) {
  const rough = (last - first) / MOST_TICKS;
  const step = TIME_STEPS.find((each) => each >= rough) ?? Math.ceil(rough / DAY) * DAY;
  const time = step < MINUTE ? { timeStyle: "medium" } : { timeStyle: "short" };
  const date = { month: "short", ...(step > 60 * DAY ? { year: "numeric" } : { day: "numeric" }) };
  const { format } = new Intl.DateTimeFormat("en-GB", step < DAY ? time : date);
  const offset = new Date(first).getTimezoneOffset() * MINUTE;
  const ticks = [];
  for (let at = Math.ceil((first - offset) / step) * step + offset; at <= last; at += step) ticks.push([at, format(at)]);
  return ticks;
}
