// Whether a pipeline is any good: its main metric over recent events, against its best baseline and its own past.

import { h } from "../dom.js";
import { lately, lowerIsBetter, measuresOf, metricLabel, metricValue } from "../metrics.js";
import { isKnown } from "./health.js";

const LEVEL_WITHIN = 0.02;
const FALLEN_BY = 0.3;
// With a rare class, these can favour a model that knows nothing. Log loss cannot.
const UNSTEADY = ["recall", "auc"];
const WORST_FIRST = ["bad", "warn", "good", "neutral"];

export function verdict(status) {
  const [tone, title, detail] = judge(status);
  return h(`p.verdict.${tone}`, h("strong", title), detail && [" ", h("span", detail)]);
}

function judge(status) {
  if (!isKnown(status)) return ["neutral", "Its quality is not known just now."];
  const all = measuresOf(status);
  if (!all.length) return ["neutral", "It has no measure of quality, and no baseline."];
  const judged = all.filter(({ name }, place) => name === "log_loss" || (place === 0 && !UNSTEADY.includes(name)));
  const verdicts = (judged.length ? judged : [all[0]]).map((measure) => judgeBy(measure, status));
  return verdicts.sort(([one], [other]) => WORST_FIRST.indexOf(one) - WORST_FIRST.indexOf(other))[0];
}

function judgeBy({ name, baselines }, status) {
  const [value, usual] = [lately(status, name), status.metrics[name]];
  if (value == null) return ["neutral", "Nothing has been scored yet."];
  const lead = (other) => (lowerIsBetter(name) ? other - value : value - other);
  const size = (other) => Math.max(Math.abs(value), Math.abs(other));
  // A copy that has stopped learning is level with the model until the world changes, which is no fault.
  const [best] = baselines
    .filter(({ key }) => !key.startsWith("frozen_"))
    .map(({ key, label }) => ({ label, score: lately(status, key) }))
    .filter(({ score }) => score != null)
    .sort((one, other) => lead(one.score) - lead(other.score));
  const fallen = usual != null && -lead(usual) > FALLEN_BY * size(usual);
  const now = `${metricLabel(name)} is ${metricValue(name, value)}`;
  const past = fallen ? ` Its usual figure is ${metricValue(name, usual)}.` : "";
  if (!best) return [fallen ? "warn" : "neutral", "It has no baseline to compare with.", fallen && `${now}.${past}`];
  const detail = `${now}, and “${best.label}” gets ${metricValue(name, best.score)}.${past}`;
  if (Math.abs(lead(best.score)) <= LEVEL_WITHIN * size(best.score)) {
    return ["warn", "No better than its baseline.", detail];
  }
  if (lead(best.score) < 0) return ["bad", "Worse than its baseline.", detail];
  if (fallen) return ["warn", "Better than its baseline, but worse than usual.", detail];
  return ["good", "Better than its baseline.", detail];
}
