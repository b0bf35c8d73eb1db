// Try a predictor, compare it with its challengers, and see how it was tuned.

import { h, morph } from "../../dom.js";
import { replyTo } from "../../views/forms.js";
import { card } from "../../views/parts.js";
import { promoter } from "../../views/promotion.js";
import { tuningCard } from "../../views/tuning.js";
import { certaintyCard } from "./certainty.js";
import { IMPORTANCE, importanceList } from "./effects.js";
import { featureEditor, parseFeatures } from "./features.js";
import { modelTable } from "./models.js";
import { predictionView } from "./prediction.js";

// Explaining holds up learning, so it is asked for less often than the rest.
const EXPLAIN_SECONDS = 10;
const IMPORTANCE_MS = 60_000;

export function page(visit, { api, examples }) {
  visit.assume({ features: JSON.stringify(examples.features.at(-1) ?? {}) });
  const editor = featureEditor(visit, examples.features);
  const predict = async ({ features }) => {
    const given = Object.entries(parseFeatures(features)).filter(([, value]) => value !== null);
    return predictionView(await api.post("predict", Object.fromEntries(given), { explain: true }));
  };
  return [
    h(
      ".columns",
      card({ title: "Features", note: "Filled in from a recent event. Asking teaches the model nothing." }, editor),
      card({ title: "Prediction" }, replyTo(editor, visit.live(predict, EXPLAIN_SECONDS))),
    ),
    modelCards(visit, api),
    visit.live(() => api.get("tuning").then(tuningCard), 5),
  ];
}

function modelCards(visit, api) {
  const { outcome, action } = promoter(api, "Its predictions will be the ones published.");
  const certainty = h("div");
  let live, weighed;
  const compare = async () => {
    const comparison = await api.get("models", { importance: false });
    live = comparison.live;
    morph(certainty, certaintyCard(comparison));
    return modelTable(comparison, action);
  };
  const weigh = async () => {
    if (!weighed || (live && live !== weighed.live) || Date.now() - weighed.at > IMPORTANCE_MS) {
      weighed = { ...(await api.get("models")), at: Date.now() };
      live = weighed.live;
    }
    return importanceList(weighed.importance);
  };
  const note = "All learn from the same events, and are scored before they learn each label.";
  return [
    card({ title: "Live model and challengers", note }, outcome, visit.live(compare, 3)),
    certainty,
    card(IMPORTANCE, visit.live(weigh, 3)),
  ];
}
