// The words whose use changed most in a period.

import { h } from "../../dom.js";
import { figure, plural } from "../../format.js";
import { badge, bar, empty, linked } from "../../views/parts.js";

const CONTEXTS_SHOWN = 4;
const ALWAYS_SHOWN = 12;

export const contextLines = ({ gained, lost }, most) =>
  [
    ["More often near", gained],
    ["Less often near", lost],
  ].map(([trend, words]) => words.length > 0 && h("p.note", `${trend} ${words.slice(0, most).join(", ")}`));

/** Every flagged word is listed, after the highest scores. */
export function changeList({ changes }, hrefOf) {
  if (!changes.length)
    return empty("No word could be compared", "That takes an earlier period, and enough uses in both.");
  const isFlagged = (change) => change.alert || change.story != null;
  const label = ({ word, story }) => (story && story !== word ? `Changed with ${story}` : "Changed");
  const item = (change) =>
    h(
      "li",
      { title: `Effect ${figure(change.effect)}, ${plural(change.count, "use")}` },
      h(
        "div",
        h(".row", linked(hrefOf?.(change.word), change.word), isFlagged(change) && badge(label(change), "info")),
        isFlagged(change) && contextLines(change, CONTEXTS_SHOWN),
      ),
      bar(change.score / Math.max(changes[0].score, 10)),
      h("span.note.number", change.score.toFixed(1)),
    );
  const shown = changes.filter((change, rank) => rank < ALWAYS_SHOWN || isFlagged(change));
  return [
    !changes.some(isFlagged) && h("p.note", "None of these has changed beyond chance."),
    h("ol.ranking", { "data-opens": "word" }, shown.map(item)),
  ];
}
