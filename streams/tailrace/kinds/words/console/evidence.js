// Excerpts, and the stories that emerged.

import { h } from "../../dom.js";
import { figure, plural } from "../../format.js";
import { chip, empty } from "../../views/parts.js";

export const excerptList = (excerpts) =>
  h(
    "ul.excerpts",
    excerpts.map(({ plain, id, time }) =>
      h("li", h("q", { dir: "auto" }, plain), h("span.note", time.slice(0, 10), id != null && [" · ", h("bdi", id)])),
    ),
  );

export function storyList({ stories }, hrefOf) {
  if (!stories.length) return empty("No story has emerged", "That takes an earlier period to compare with.");
  const item = ({ term, terms, period, count, expected, examples }) =>
    h(
      "li",
      h(".row", h("strong", term), h("span.note", period)),
      h("p.note", `${plural(count, "document")}, where ${figure(expected)} would be usual`),
      h(
        ".row",
        terms.slice(terms.length > 1 ? 1 : 0).map((each) => chip(each, hrefOf?.(each, period))),
      ),
      excerptList(examples),
    );
  return h("ol.stories", { "data-opens": "word" }, stories.map(item));
}
