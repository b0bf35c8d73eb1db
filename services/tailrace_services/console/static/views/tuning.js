// The path that a tuner has taken: each setting, and the loss, round by round.

import { axis, chart, literal } from "../chart.js";
import { h } from "../dom.js";
import { figure, percent, plural } from "../format.js";
import { badge, card, empty, facts } from "./parts.js";

const LOGARITHMIC_FROM = 30;

export function tuningCard(tuning) {
  const title = "The tuner's path";
  if (!tuning.tuned) return card({ title }, empty("This model is not tuned", ["With ", h("code", "tune"), ", it searches for its settings as it learns."]));
  const { history, settings, converged, weights = {} } = tuning;
  const note = `The best settings of each round, by events learned. The last ${plural(history.length, "round")} are shown.`;
  const aside = converged ? badge("Converged", "good") : badge("Searching", "info");
  const small = (name, value, values) =>
    h("figure", h("figcaption", h("span.clip", name), h("strong", figure(value))), pathChart(name, history, values));
  const paths = Object.entries(settings).map(([name, value]) => small(name, value, history.map((round) => round.settings[name])));
  const blend = Object.entries(weights).map(([name, weight]) => [name, percent(weight, 0)]);
  return card(
    { title, note, aside },
    history.length
      ? h(".multiples", paths, small("Loss", history.at(-1).loss, history.map((round) => round.loss)))
      : empty("The first round is still running"),
    blend.length > 0 && [h("h3", "Weights in the blend"), facts(blend)],
  );
}

function pathChart(name, history, y) {
  const [low, high] = [Math.min(...y), Math.max(...y)];
  const scale = low > 0 && high / low > LOGARITHMIC_FROM ? { type: "log", dtick: 1 } : { nticks: 4 };
  const plot = (colours) => ({
    data: [
      {
        x: history.map((round) => round.events),
        y,
        name: literal(name),
        mode: history.length > 40 ? "lines" : "lines+markers",
        line: { color: colours.accent, width: 1.5, shape: "hv" },
        marker: { size: 4 },
        hovertemplate: "%{y:.4~g} after %{x:,} events<extra></extra>",
      },
    ],
    layout: {
      hovermode: "closest",
      xaxis: axis(colours, { showgrid: false, nticks: 4, tickangle: 0 }),
      yaxis: axis(colours, { tickformat: ".3~g", ...scale }),
    },
  });
  return chart(`${name}, round by round`, plot, "small");
}
