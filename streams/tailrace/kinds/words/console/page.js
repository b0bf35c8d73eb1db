// The stories that emerged and the words that changed most, beside the word that is open.

import { withParams } from "../../address.js";
import { get } from "../../api.js";
import { h } from "../../dom.js";
import { plural } from "../../format.js";
import { lookUp, select } from "../../views/forms.js";
import { card, empty } from "../../views/parts.js";
import { changeList } from "./changes.js";
import { storyList } from "./evidence.js";
import { wordView } from "./word.js";

const STORIES_AT_FIRST = 2;
const MOST_STORIES = 100;

/** A story's name may be a phrase that cannot be opened, but its next term can. */
export const alertParams = ({ type, subject, details }) =>
  details?.period && { word: (type === "emerging" && details.terms[1]) || subject, period: details.period };

export async function page(visit, { name, api, examples }) {
  const { alerts } = await get("alerts", { pipeline: name, limit: 100 });
  const changed = alerts.filter(
    (alert) => alert.type === "semantic_change" && (alert.by ?? undefined) === visit.params.by,
  );
  const offered = [...new Set([...changed.map((alert) => alert.subject).reverse(), ...examples.words])].slice(0, 6);
  visit.assume({ word: offered[0] });
  const opened = card(
    { title: "Neighbours over time", note: "The words used most like it. After a change, the newcomers stand out." },
    lookUp(visit, {
      name: "word",
      label: "Word",
      action: "Follow",
      examples: offered,
      answer: visit.live(({ word, period }) => (word ? wordView(api, word, period) : empty("Name a word")), 5),
    }),
  );
  let periods = [];
  const changes = async ({ period }) => {
    const answer = await api.get("changes", { period });
    periods = answer.periods;
    return changesCard(answer);
  };
  return [
    visit.live(({ period }) => periodChooser(periods, period), 0.5),
    visit.live(async (params) => {
      const { stories } = await api.get("emerging", { period: params.period, n: MOST_STORIES });
      return storiesCard(stories, params);
    }, 5),
    h(".columns.leaning", h(".target", { id: "word" }, opened), visit.live(changes, 5)),
  ];
}

/** It governs every card, so it stands above them all. */
function periodChooser(periods, period) {
  const known = !period || periods.includes(period) ? periods : [...periods, period];
  const options = [["", "Latest"], ...known.toReversed().map((each) => [each, each])];
  return h(".row", h("span.note", "Period"), select("Period", "period", options, period));
}

function changesCard(changes) {
  const note = `${changes.period}${changes.provisional ? ", still open" : ""} · ${plural(changes.documents, "document")}`;
  return card(
    { title: "Changed most, by score", note },
    changeList(changes, (word) => withParams({ word })),
  );
}

function storiesCard(stories, { period, stories: wanted }) {
  const shown = wanted === "all" ? stories : stories.slice(0, STORIES_AT_FIRST);
  const aside =
    shown.length < stories.length && h("a", { href: withParams({ stories: "all" }) }, `Show ${stories.length} stories`);
  return card(
    { title: "Emerging stories", note: period ? `In ${period}, newest first.` : "The newest first.", aside },
    storyList({ stories: shown }, (word, period) => withParams({ word, period })),
  );
}
