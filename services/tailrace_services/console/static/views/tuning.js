// The path that a tuner has taken: each setting, and the loss, round by round.

import { axis, chart, literal } from "../chart.js";
import { h } from "../dom.js";
import { figure, percent, sentence } from "../format.js";
import { badge, card, empty, facts } from "./parts.js";

const LOGARITHMIC_FROM = 30;
const LEAST_WEIGHT_SHOWN = 0.005;
const LATE_LABELS = "The default model's search rests while labels come late.";

export function tuningCard(tuning) {
  const title = "The tuner's path";
  if (!tuning.tuned)
    return card(
      { title },
      empty("This model is not tuned", ["With ", h("code", "tune"), ", it searches for its settings as it learns."]),
    );
  const { history, settings, converged, weights = {} } = tuning;
  const note = "The settings that won each of the latest rounds, against the events learned.";
  const aside = converged ? badge("Converged", "good") : badge("Searching", "info");
  const small = (name, value, values) =>
    h("figure", h("figcaption", h("span.clip", name), h("strong", figure(value))), pathChart(name, history, values));
  const paths = Object.entries(settings).map(([name, value]) =>
    small(
      name,
      value,
      history.map((round) => round.settings[name]),
    ),
  );
  const members = Object.entries(weights).filter(([, weight]) => weight >= LEAST_WEIGHT_SHOWN);
  const blend = members.sort((a, b) => b[1] - a[1]).map(([name, weight]) => [sentence(name), percent(weight, 0)]);
  return card(
    { title, note, aside },
    history.length
      ? h(
          ".multiples",
          paths,
          small(
            "Loss",
            history.at(-1).loss,
            history.map((round) => round.loss),
          ),
        )
      : empty("No round has ended yet", members.length > 0 && LATE_LABELS),
    blend.length > 0 && [h("h3", "Weights in the blend"), facts(blend)],
  );
}

function pathChart(name, history, y) {
  const [low, high] = [Math.min(...y), Math.max(...y)];
  const scale =
    low > 0 && high / low > LOGARITHMIC_FROM ? { type: "log", dtick: 1 } : { nticks: 5, rangemode: "tozero" };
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
      yaxis: axis(colours, { ...scale }),
    },
  });
  return chart(`${name}, round by round`, plot, "small");
}
