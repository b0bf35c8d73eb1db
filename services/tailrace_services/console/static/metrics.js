// What the metrics' names mean.

import { figure, percent, sentence } from "./format.js";

const VISIT = "visit_hit_rate@20";
const HEADLINES = ["hit_rate@20", "accuracy", "mae", "modularity"];
// They end as other metrics do, and yet are no baselines.
const COMPOUNDS = ["average_precision", "interval_coverage", VISIT];
const LOPSIDED = 0.8;
const MEANINGS = [
  [/^visit_hit_rate@/, "How often an item of a returning visit was in the list as that visit began, over recent events."],
  [/^hit_rate@/, "How often the next item was in the list, over recent events."],
  [/^click_through_rate$/, "Clicks for each item shown, over the whole stream."],
  [/^accuracy$/, "How often the class was right, over recent labels."],
  [/^mae$/, "Mean absolute error over recent labels. Lower is better."],
  [/^rmse$/, "Root mean squared error over recent labels. Lower is better."],
  [/^log_loss$/, "How far the probabilities were from recent labels. Lower is better."],
  [/^auc$/, "How often a recent positive case was ranked above another case. Chance gets 0.5."],
  [/^average_precision$/, "Precision over all thresholds, on recent labels. Chance gets the positive class's share."],
  [/^precision$/, "The share of recent positive predictions that were right."],
  [/^recall$/, "The share of recent positive cases that were caught."],
  [/^calibration_error$/, "The gap between recent probabilities and how often they came true. Lower is better."],
  [/^interval_coverage$/, "How often a recent label fell inside its interval. It should be near the setting."],
  [/^importance\(/, "This feature's share in the live model."],
  [/^coverage$/, "The share of the available items that appear in some list."],
  [/^modularity$/, "How cleanly the areas divide the work. Higher is better."],
];

export const isShare = (name) => /hit_rate|click_through|accuracy|coverage|^precision$|^recall$/.test(name);
export const lowerIsBetter = (name) => /(^|_)(mae|mse|rmse|loss|error)$/.test(name);
export const metricValue = (name, value) => (isShare(name) ? percent(value) : figure(value));
export const metricMeaning = (name) => MEANINGS.find(([pattern]) => pattern.test(name))?.[1];
export function metricLabel(name) {
  const [, metric, subject] = name.match(/^(\w+)\((.*)\)$/s) ?? [];
  if (metric) return `${metricLabel(metric)} of ${subject}`;
  return /^(mae|rmse|auc)$/.test(name) ? name.toUpperCase() : sentence(name.replace("@", " at "));
}
const baselineLabel = (name) => (name === "own" ? "Own most bought" : sentence(name));

/**
 * Visits lead once one has been scored. Where one class has most of the labels, accuracy is high whatever the model
 * does, and other metrics lead.
 */
function headlines({ [VISIT]: visits, majority_accuracy, majority_recall }) {
  if (visits != null) return [VISIT, ...HEADLINES];
  if (!(majority_accuracy >= LOPSIDED)) return HEADLINES;
  const positiveIsRare = majority_recall != null && majority_recall < 0.5;
  return positiveIsRare ? ["recall", "precision"] : ["auc", "log_loss"];
}

/**
 * Pair each metric with its baselines, which are named like `popular_hit_rate@20`. The headlines come first.
 * A metric that has no value, here or in a baseline, is left out if others have one, as AUC is with three classes.
 */
export function measures(figures) {
  const names = Object.keys(figures);
  const metricOf = (key) =>
    COMPOUNDS.includes(key)
      ? undefined
      : names.filter((name) => key.endsWith(`_${name}`)).sort((a, b) => b.length - a.length)[0];
  const leading = headlines(figures);
  const place = (name) => (leading.includes(name) ? leading.indexOf(name) : leading.length);
  const all = names
    .filter((name) => !metricOf(name))
    .sort((a, b) => place(a) - place(b))
    .map((name) => ({
      name,
      headline: leading.includes(name),
      baselines: names
        .filter((key) => metricOf(key) === name)
        .map((key) => ({ key, label: baselineLabel(key.slice(0, -name.length - 1)) })),
    }));
  const measured = all.filter(({ name, baselines }) =>
    [name, ...baselines.map(({ key }) => key)].some((key) => figures[key] != null),
  );
  return measured.length ? measured : all;
}

/** The measures of a running pipeline. The whole stream gives their order and values, so that they hold still. */
export const measuresOf = ({ metrics, window_metrics }) => measures({ ...metrics, ...window_metrics, ...metrics });

/** A window in which nothing could be measured stays empty, rather than showing the whole stream's figure. */
export const lately = (status, name) => ({ ...status.metrics, ...status.window_metrics })[name];

/** A measure's line, and then its baselines'. */
export const qualityLines = ({ name, baselines }, metrics) => [
  { label: metricLabel(name), y: metrics[name] },
  ...baselines.map(({ key, label }) => ({ label: `${label} (baseline)`, y: metrics[key] ?? [] })),
];
