// Try a recommender: a user's list, and the items like one.

import { withParams } from "../../address.js";
import { h } from "../../dom.js";
import { figure } from "../../format.js";
import { lookUp } from "../../views/forms.js";
import { badge, bar, card, choices, empty } from "../../views/parts.js";
import { tuningCard } from "../../views/tuning.js";
import { experimentCards } from "./experiment.js";

const LENGTH = 10;
const SOURCES = {
  model: ["From the model", "good"],
  recent: ["From recent items", "info"],
  popular: ["By popularity", "warn"],
};
const VISITS = [
  ["By the clock", undefined],
  ["New visit", "new"],
  ["Current visit", "current"],
];
const REASONS = {
  again: () => "Had before",
  goes_with: ({ item }) => `Goes with ${item}`,
  tag: ({ tag }) => `Likes ${tag}`,
  taste: () => "Fits their taste",
  popular: () => "Popular",
  pinned: () => "Pinned",
  boosted: () => "Boosted",
  new: () => "New item",
};

export function page(visit, { name, api, examples }) {
  visit.assume({ user: examples.users[0], item: examples.items[0] });
  const similar = ({ item }) =>
    item ? api.get("similar", { item, n: LENGTH }).then((list) => similarList(item, list)) : empty("Name an item");
  const recommended = ({ user, visit: asked }) =>
    api.get("recommendations", { user, visit: momentOf(asked), n: LENGTH, explain: true }).then(itemList);
  const moments = ({ visit: asked }) => {
    const options = VISITS.map(([label, value]) => [label, withParams({ visit: value }), value === momentOf(asked)]);
    return h(".row", choices("Visit", options));
  };
  return [
    h(
      ".columns",
      card(
        { title: "Recommendations", note: "The list changes as the user acts. Choose an item to see others like it." },
        lookUp(visit, {
          name: "user",
          label: "User",
          action: "Recommend",
          examples: examples.users.slice(0, 4),
          answer: [visit.live(moments, 60), visit.live(recommended, 3)],
        }),
      ),
      h(
        ".target",
        { id: "similar" },
        card(
          { title: "Similar items", note: "What the model would show beside an item." },
          lookUp(visit, {
            name: "item",
            label: "Item",
            action: "Find similar",
            examples: examples.items.slice(0, 3),
            answer: visit.live(similar, 3),
          }),
        ),
      ),
    ),
    experimentCards(visit, { name, api }),
    Object.keys(visit.status(name).tuned).length > 0 && visit.live(() => api.get("tuning").then(tuningCard), 10),
  ];
}

const momentOf = (asked) => VISITS.find(([, value]) => value === asked)?.[1];

function similarList(item, list) {
  const warning = ["The model does not know “", h("bdi", item), "”, so these are merely popular items."];
  return [!list.known && h("p.notice.warn", warning), itemList(list)];
}

function itemList({ items, scores, source, reasons }) {
  if (!items.length) return empty("Nothing to recommend", "Every known item was already seen, or is not available.");
  const floor = Math.min(0, ...scores);
  const row = (item, index) =>
    h(
      "li",
      h("a", { href: withParams({ item }) }, item),
      reasons && h("span.note.clip.reason", REASONS[reasons[index].why]?.(reasons[index])),
      bar((scores[index] - floor) / (scores[0] - floor)),
      h("span.note.number", figure(scores[index])),
    );
  return [
    h(".row.apart", badge(...SOURCES[source]), h("span.note", "Score")),
    h("ol.ranking.numbered", { "data-opens": "similar" }, items.map(row)),
  ];
}
