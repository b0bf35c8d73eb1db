// Which features make one prediction, and which the model relies on.

import { h } from "../../dom.js";
import { figure, percent, plural } from "../../format.js";
import { bar, empty } from "../../views/parts.js";

const EFFECTS_SHOWN = 10;

export const IMPORTANCE = {
  title: "Feature importance",
  note: "Each feature's share in the live model's predictions.",
};

export const importanceList = (importance) =>
  effectList(importance, percent) ?? empty("No feature has a share", "The model has learned too little to say.");

export const contributionList = (contributions) =>
  effectList(contributions, (part) => `${part < 0 ? "−" : "+"}${figure(Math.abs(part))}`);

function effectList(effects, format) {
  // An object puts names that are numbers first, whatever the answer's order.
  const sorted = Object.entries(effects ?? {})
    .filter(([, size]) => size)
    .sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  if (!sorted.length) return null;
  const row = ([name, size]) =>
    h(
      size < 0 ? "li.lowers" : "li",
      h("bdi.clip", { title: name }, name),
      bar(Math.abs(size / sorted[0][1])),
      h("span.note.number", format(size)),
    );
  return [
    h("ol.ranking.effects", sorted.slice(0, EFFECTS_SHOWN).map(row)),
    sorted.length > EFFECTS_SHOWN && h("p.note", `And ${plural(sorted.length - EFFECTS_SHOWN, "smaller one")}.`),
  ];
}
