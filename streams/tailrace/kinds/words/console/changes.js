// The words whose use changed most in a period.

import { h } from "../../dom.js";
import { figure, plural } from "../../format.js";
import { badge, bar, empty, linked } from "../../views/parts.js";

const CONTEXTS_SHOWN = 4;

export function changeList({ changes }, hrefOf) {
  if (!changes.length)
    return empty("No word could be compared", "That takes an earlier period, and enough uses in both.");
  const contexts = (trend, words) =>
    words.length > 0 && h("p.note", `${trend} ${words.slice(0, CONTEXTS_SHOWN).join(", ")}`);
  const item = (change) =>
    h(
      "li",
      { title: `Effect ${figure(change.effect)}, ${plural(change.count, "use")}` },
      h(
        "div",
        h(".row", linked(hrefOf?.(change.word), change.word), change.alert && badge("Changed", "info")),
        change.alert && [contexts("More often near", change.gained), contexts("Less often near", change.lost)],
      ),
      bar(change.score / Math.max(changes[0].score, 10)),
      h("span.note.number", change.score.toFixed(1)),
    );
  return h("ol.ranking", changes.map(item));
}
