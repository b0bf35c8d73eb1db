// What the metrics' names mean.

import { figure, percent, sentence } from "./format.js";

const HEADLINES = ["hit_rate@20", "accuracy", "mae", "modularity"];
const MEANINGS = [
  [/^hit_rate@/, "How often the next item was in the list, over recent events."],
  [/^accuracy$/, "How often the class was right, over recent labels."],
  [/^mae$/, "Mean absolute error over recent labels. Lower is better."],
  [/^rmse$/, "Root mean squared error over recent labels. Lower is better."],
  [/^coverage$/, "The share of the available items that appear in some list."],
  [/^modularity$/, "How cleanly the areas divide the work. Higher is better."],
];

export const isShare = (name) => /hit_rate|accuracy|coverage/.test(name);
export const metricValue = (name, value) => (isShare(name) ? percent(value) : figure(value));
export const metricMeaning = (name) => MEANINGS.find(([pattern]) => pattern.test(name))?.[1];
export const metricLabel = (name) =>
  /^(mae|rmse)$/.test(name) ? name.toUpperCase() : sentence(name.replace("@", " at "));

/** Pair each metric with its baselines, which are named like `popular_hit_rate@20`. The headline comes first. */
export function measures(names) {
  const baselinesOf = (name) => names.filter((other) => other.endsWith(`_${name}`));
  const baselines = new Set(names.flatMap(baselinesOf));
  return names
    .filter((name) => !baselines.has(name))
    .sort((a, b) => HEADLINES.includes(b) - HEADLINES.includes(a))
    .map((name) => ({
      name,
      baselines: baselinesOf(name).map((key) => ({ key, label: sentence(key.slice(0, -name.length - 1)) })),
    }));
}
