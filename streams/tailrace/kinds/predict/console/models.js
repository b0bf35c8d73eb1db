// A `predict` pipeline's live model beside its challengers and baselines.

import { h } from "../../dom.js";
import { count, sentence } from "../../format.js";
import { metricLabel, metricValue } from "../../metrics.js";
import { badge, table } from "../../views/parts.js";

const ROLE_TONES = { live: "good", challenger: "info", baseline: "neutral" };

/** `action(model)` may fill a last column. */
export function modelTable({ models }, action) {
  const names = Object.keys(models[0].metrics);
  const describe = (model) => [
    h(".row", h("strong", model.name), badge(sentence(model.role), ROLE_TONES[model.role])),
    h("p.note", model.description, model.problem && `. It started afresh because ${model.problem}.`),
  ];
  return table(
    [
      ["Model", describe, "wide"],
      ...names.map((name) => scoreColumn(models, name, "window_metrics", "lately")),
      ...names.map((name) => scoreColumn(models, name, "metrics", "overall")),
      ["Labels", (model) => count(model.scored), "number"],
      ...(action ? [[h("span.unseen", "Action"), action, "number"]] : []),
    ],
    models,
  );
}

function scoreColumn(models, name, span, when) {
  const scores = models.map((model) => model[span][name]).filter((score) => score != null);
  const best = (name === "accuracy" ? Math.max : Math.min)(...scores);
  const cell = (model) => h(model[span][name] === best ? "strong.best" : "span", metricValue(name, model[span][name]));
  return [`${metricLabel(name)} ${when}`, cell, "number"];
}
