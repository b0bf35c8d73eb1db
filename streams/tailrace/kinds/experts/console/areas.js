// Areas of expertise, each with its leading people and keywords.

import { h } from "../../dom.js";
import { plural } from "../../format.js";
import { bar, chip, empty, linked } from "../../views/parts.js";

export function areaGrid(areas, areaHref, authorHref) {
  if (!areas.length) return empty("No smaller areas", "Nothing is divided further here.");
  const largest = Math.max(...areas.map((area) => area.publications));
  const item = (area) =>
    h(
      "li",
      h("strong", { "data-opens": "areas" }, linked(areaHref?.(area), area.name)),
      h(".row.note", plural(area.publications, "publication"), bar(area.publications / largest)),
      h("p.note", area.keywords.map((keyword) => keyword.name).join(" · ")),
      h(
        ".row",
        { "data-opens": "person" },
        area.authors.map(({ author, name }) => chip(name, authorHref?.(author))),
      ),
    );
  return h("ul.areas", areas.map(item));
}
