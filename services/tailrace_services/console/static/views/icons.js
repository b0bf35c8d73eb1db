// Line icons, each one path on a grid of 20.

import { svg } from "../dom.js";

const OUTLINES = {
  overview: "M3 3h5.5v5.5H3zM11.5 3H17v5.5h-5.5zM3 11.5h5.5V17H3zM11.5 11.5H17V17h-5.5z",
  alert: "M5 8a5 5 0 0 1 10 0c0 4 1.5 6 1.5 6h-13S5 12 5 8zM8.5 17h3",
  letter: "M3 4.5h14v11H3zM3 5l7 6 7-6",
  job: "M10 3l7.5 4-7.5 4-7.5-4zM2.5 10.5l7.5 4 7.5-4M2.5 14l7.5 4 7.5-4",
  theme: "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14zv14M10 7l3-3M10 11l5.5-5M10 15l7-6",
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 20 20", "aria-hidden": "true" }, svg("path", { d: OUTLINES[name] }));
