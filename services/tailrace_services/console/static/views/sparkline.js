// A small line with its alerts, drawn without Plotly so that the overview opens at once.

import { svg } from "../dom.js";

const [WIDTH, HEIGHT, MARGIN] = [300, 56, 6];

export function sparkline(times, values, alertTimes) {
  const points = times.map((time, index) => [Date.parse(time), values[index]]).filter(([, value]) => value != null);
  const frame = (...shapes) =>
    svg("svg.spark", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": "true" }, shapes);
  if (points.length < 2) return frame(svg("path.rest", { d: `M0 ${HEIGHT - 1}H${WIDTH}` }));
  const [first, last] = [points[0][0], points.at(-1)[0]];
  // The scale starts at zero, or noise would look like news.
  const low = Math.min(0, ...points.map(([, value]) => value));
  const high = Math.max(...points.map(([, value]) => value));
  const x = (time) => ((WIDTH * (time - first)) / (last - first || 1)).toFixed(1);
  const y = (value) => (HEIGHT - 1 - ((HEIGHT - MARGIN) * (value - low)) / (high - low || 1)).toFixed(1);
  const line = `M${points.map(([time, value]) => `${x(time)} ${y(value)}`).join("L")}`;
  const marks = alertTimes.map(Date.parse).filter((time) => time >= first && time <= last);
  return frame(
    svg("path.area", { d: `${line}V${HEIGHT}H0z` }),
    svg("path.marks", { d: marks.map((time) => `M${x(time)} 0V${HEIGHT}`).join("") }),
    svg("path.line", { d: line }),
  );
}
