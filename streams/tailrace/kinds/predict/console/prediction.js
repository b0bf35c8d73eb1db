// An answer of `POST /predict`.

import { h } from "../../dom.js";
import { count, figure, percent } from "../../format.js";
import { bar, empty } from "../../views/parts.js";
import { contributionList } from "./effects.js";

const CLASSES_SHOWN = 8;
const FEATURES_NAMED = 8;

export function predictionView(answer) {
  const { prediction, probabilities, model, low, high } = answer;
  if (prediction === null) return empty("No prediction yet", "The model has not learned a label.");
  const likeliest = Object.entries(probabilities ?? {})
    .sort((a, b) => b[1] - a[1])
    .slice(0, CLASSES_SHOWN);
  const row = ([label, chance]) => h("li", h("span", label), bar(chance), h("span.note.number", percent(chance)));
  const parts = contributionList(answer.contributions);
  const whole = probabilities ? ["the probability of ", h("bdi", String(prediction))] : "the prediction";
  return [
    h(
      ".answer",
      h("p.value", probabilities ? String(prediction) : figure(prediction)),
      low != null && h("p", `Interval: ${figure(low)} to ${figure(high)}`),
      h("p.note", "from the model ", h("strong", model)),
    ),
    featureNotice("Unknown to the model: ", answer.unknown_features),
    featureNotice("Missing, though recent events had them: ", answer.missing_features),
    probabilities && h("ol.ranking.effects", likeliest.map(row)),
    parts && h("div", h("p.note", "Each feature's part in ", whole), parts),
  ];
}

function featureNotice(lead, names) {
  const named = names.slice(0, FEATURES_NAMED).map((name, index) => [index > 0 && ", ", h("bdi", name)]);
  const others = names.length - named.length;
  return names.length > 0 && h("p.notice.warn", lead, named, others > 0 && ` and ${count(others)} more`);
}
