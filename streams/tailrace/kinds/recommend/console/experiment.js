// A recommender's live model beside its challengers: their hit rates, and what users did with their lists.

import { h } from "../../dom.js";
import { NOTHING, count, figure, percent, plural } from "../../format.js";
import { metricLabel } from "../../metrics.js";
import { card, empty, table } from "../../views/parts.js";
import { modelTitle, promoter } from "../../views/promotion.js";

const HIT_RATES = ["visit_hit_rate@20", "hit_rate@20"];
const MODELS_NOTE = "All learn from the same events, and are scored before they learn each one.";
const EXPERIMENT_NOTE = "What users did with each model's lists. The intervals hold however often you look.";

export function experimentCards(visit, { api }) {
  const { outcome, action } = promoter(api, "It will serve the live model's users, and the experiment starts again.");
  const models = async () => modelTable(await api.get("models"), action);
  const experiment = async () => experimentTable(await api.get("experiment"));
  return [
    card({ title: "Live model and challengers", note: MODELS_NOTE }, outcome, visit.live(models, 3)),
    card({ title: "Experiment", note: EXPERIMENT_NOTE }, visit.live(experiment, 3)),
  ];
}

function modelTable({ models }, action) {
  const describe = (model) => [
    modelTitle(model),
    h("p.note", model.description, model.problem && `. It last failed because ${model.problem}.`),
    model.warm_up_left > 0 && h("p.note", `It takes traffic after ${plural(model.warm_up_left, "more event")}.`),
  ];
  const hitRate = (name) => (model) => [
    percent(model.window_metrics[name]),
    model.metrics[name] != null && h("p.note", percent(model.metrics[name])),
  ];
  const columns = [
    ["Model", describe, "wide"],
    ["Traffic", (model) => percent(model.traffic), "number"],
    ...HIT_RATES.map((name) => [metricLabel(name), hitRate(name), "number"]),
    ["Events", (model) => count(model.scored), "number"],
    [h("span.unseen", "Action"), (model) => !model.freeze_after && action(model), "number"],
  ];
  const note = "The upper figure is over the window, and the lower over all that the model was scored on.";
  return [table(columns, models), h("p.note", note)];
}

function experimentTable({ arms, goal, winner, verdict }) {
  if (!arms.some((arm) => arm.users))
    return empty("No impressions yet", "Send impressions and clicks with the list_id of the list that was shown.");
  const signed = (share) => (share > 0 ? "+" : "") + percent(share);
  const columns = [
    ["Arm", modelTitle, "wide"],
    ["Users", (arm) => count(arm.users), "number"],
    ["Impressions", (arm) => count(arm.impressions), "number"],
    ["Click-through rate", (arm) => estimate(arm.click_through_rate, (share) => percent(share, 2)), "number"],
    ["Conversions per user", (arm) => estimate(arm.conversions_per_user, figure), "number"],
    [`Lift in ${goal}`, (arm) => estimate(goal === "clicks" ? arm.click_lift : arm.conversion_lift, signed), "number"],
  ];
  return [h(winner ? "p.notice.good" : "p.note", verdict), table(columns, arms)];
}

function estimate(found, format) {
  if (!found) return NOTHING;
  const { value, low, high } = found;
  const range = high == null ? `${format(low)} or more` : `${format(low)} to ${format(high)}`;
  return [format(value), low != null && h("p.note", range)];
}
