// Whether the published probabilities, or intervals, were as sure as they claimed to be.

import { axis, chart } from "../../chart.js";
import { h } from "../../dom.js";
import { percent, plural } from "../../format.js";
import { card, empty, facts } from "../../views/parts.js";

export function certaintyCard({ calibration, intervals, positive }) {
  if (intervals) return intervalsCard(intervals);
  if (!calibration.length) return null;
  const subject = positive == null ? "the predicted class" : h("strong", h("bdi", String(positive)));
  const note = ["How often ", subject, " came true, by its probability. Points on the diagonal are well calibrated."];
  return card({ title: "Calibration", note }, calibrationChart(calibration));
}

function intervalsCard({ wanted, labels, observed }) {
  const figures = [
    ["Should hold", percent(wanted)],
    ["Held", percent(observed)],
    ["Over the latest", plural(labels, "label")],
  ];
  return card(
    { title: "Intervals", note: "The share of labels that fell inside the interval published for them." },
    labels ? facts(figures) : empty("No interval has met its label yet"),
  );
}

function calibrationChart(tenths) {
  const most = Math.max(...tenths.map(({ labels }) => labels));
  const share = (text) => ({ range: [-0.04, 1.04], tickformat: ".0%", title: { text, font: { size: 12 } } });
  const plot = (colours) => ({
    data: [
      { name: "Ideal", x: [0, 1], y: [0, 1], mode: "lines", hoverinfo: "skip", line: { color: colours.muted, width: 1 } },
      {
        name: "Came true",
        x: tenths.map(({ predicted }) => predicted),
        y: tenths.map(({ observed }) => observed),
        text: tenths.map(({ labels }) => plural(labels, "label")),
        mode: "markers",
        marker: { color: colours.accent, size: tenths.map(({ labels }) => 6 + 12 * Math.sqrt(labels / most)) },
        hovertemplate: "Said %{x:.0%}, came true %{y:.0%}, over %{text}<extra></extra>",
      },
    ],
    layout: {
      showlegend: false,
      hovermode: "closest",
      xaxis: axis(colours, share("Probability given")),
      yaxis: axis(colours, share("Came true")),
    },
  });
  return chart("How often each probability came true, over the latest 1,000 labels", plot, "large");
}
