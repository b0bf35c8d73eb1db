// Lines over a file's rows, which can be zoomed into, with the alerts marked on them.

import { axis, chart, literal } from "../chart.js";
import { sentence } from "../format.js";
import { isShare, metricLabel, qualityLines } from "../metrics.js";

const MOST_RULED_MARKS = 30;
const LONGEST_SUBJECT = 40;
const BASELINE_COLOURS = ["muted", "violet", "amber"];

/** `marks` are `{x, type, subject}`. `scale` overrides the x axis. */
export function qualityChart(measure, { x, metrics, marks, scale }, size) {
  const { name } = measure;
  const lines = qualityLines(measure, metrics);
  const format = isShare(name) ? { tickformat: ".1~%", hoverformat: ".1%" } : { hoverformat: ",.4~r" };
  return trendChart(`${metricLabel(name)}, with alerts marked`, lines, { x, marks, scale, format }, size);
}

export function trendChart(description, lines, { x, marks = [], scale, format }, size) {
  const plot = (colours) => ({
    data: [...lines.map((line, index) => lineTrace(x, line, index, colours)), markTrace(marks, colours)],
    layout: {
      showlegend: size === "large" && (lines.length > 1 || marks.length > 0),
      xaxis: axis(colours, { showgrid: false, tickangle: 0, ...spikes(colours), ...extent(x), ...scale }),
      yaxis: axis(colours, { rangemode: "tozero", nticks: 6, hoverformat: ",.1~f", ...format }),
      yaxis2: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true },
      shapes: marks.length > MOST_RULED_MARKS ? [] : marks.map((mark) => rule(mark.x, colours)),
    },
  });
  return chart(description, plot, size);
}

export const spikes = (colours) => ({ spikecolor: colours.muted, spikethickness: -1, spikedash: "solid" });
const extent = (x) => (x.length > 1 ? { range: [x[0], x.at(-1)] } : {});

function lineTrace(x, { label, y }, index, colours) {
  const wash = { fill: "tozeroy", fillcolor: colours.accent.replace("rgb(", "rgba(").replace(")", ", 0.08)") };
  const baseline = { color: colours[BASELINE_COLOURS[(index - 1) % 3]], width: 1.5, dash: "dot" };
  const look = index ? { line: baseline } : { line: { color: colours.accent, width: 2 }, ...wash };
  return { x, y, name: literal(label), mode: x.length > 1 ? "lines" : "markers", ...look };
}

function markTrace(marks, colours) {
  return {
    name: "Alert",
    x: marks.map((mark) => mark.x),
    y: marks.map(() => 0.98),
    yaxis: "y2",
    mode: "markers",
    cliponaxis: false,
    marker: { symbol: "triangle-down", size: 10, color: colours.amber },
    text: marks.map(({ type, subject }) => literal(`${sentence(type)}: ${subject.slice(0, LONGEST_SUBJECT)}`)),
    hovertemplate: "%{text}<extra></extra>",
  };
}

export function rule(x, colours) {
  return {
    type: "line",
    x0: x,
    x1: x,
    yref: "paper",
    y0: 0,
    y1: 0.98,
    opacity: 0.5,
    line: { color: colours.amber, width: 1 },
  };
}
