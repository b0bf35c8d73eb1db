// Finding a person by name, and showing their areas and publications.

import { withParams } from "../../address.js";
import { h } from "../../dom.js";
import { percent, plural } from "../../format.js";
import { lookUp } from "../../views/forms.js";
import { bar, card, chip, empty } from "../../views/parts.js";
import { authorHref } from "./search.js";

const AREAS_A_LEVEL = 4;
const WORKS = 10;
const MOST_WORKS = 1000;

export function personCard(visit, api, examples, areaHref) {
  const show = async ({ author, works }) => {
    if (!author?.trim()) return empty("Name a person");
    const { authors } = await api.get("authors", { q: author });
    if (!authors.length) return empty("Nobody has this name", "Try the surname alone, or its first letters.");
    const [first, ...others] = authors;
    const meant = !others.length || [first.author, ...first.aliases].includes(author.trim());
    const candidates = h("ol.ranking", { "data-opens": "person" }, authors.map(candidate));
    if (!meant) return [h("p.note", "Did you mean one of these people?"), candidates];
    const n = Number(works) || WORKS;
    const [{ levels }, { publications }] = await Promise.all([
      api.get("profile", { author: first.author, n: AREAS_A_LEVEL }),
      api.get("publications", { author: first.author, n }),
    ]);
    const alike = others.slice(0, 4).map((other) => chip(other.name, authorHref(other.author)));
    const more = n < Math.min(first.publications, MOST_WORKS);
    return [
      h("div", h("strong", first.name), particulars(first)),
      alike.length > 0 && h(".row", h("span.note", "Similar names"), alike),
      levels.map((level) => shares(level, areaHref)),
      h("div", h("h3", plural(first.publications, "publication")), h("ol.ranking", publications.map(work))),
      more && h("p", h("a", { href: withParams({ works: Math.min(5 * n, MOST_WORKS) }) }, "Show more publications")),
    ];
  };
  return card(
    { title: "Profile", note: "A person's publications, and how they are spread over the areas." },
    lookUp(visit, { name: "author", label: "Person", action: "Show", examples, answer: visit.live(show, 10) }),
  );
}

const particulars = ({ author, name, aliases, affiliations }) => [
  author !== name && h("p.note", author),
  aliases.length > 0 && h("p.note", `Also ${aliases.join("; ")}`),
  affiliations.length > 0 && h("p.note", affiliations.join(" · ")),
];

const candidate = (person) =>
  h(
    "li",
    h("div", h("a", { href: authorHref(person.author) }, person.name), particulars(person)),
    h("span.note.number", plural(person.publications, "work")),
  );

const work = ({ id, title, time }) => h("li", h("span", title || id), h("span.note.number", time.slice(0, 4)));

function shares({ level, areas }, areaHref) {
  const item = (area) =>
    h(
      "li",
      h("a", { href: areaHref(area) }, area.name),
      bar(area.share),
      h("span.note.number", percent(area.share, 0)),
    );
  return h("div", h("h3", `Level ${level}`), h("ol.ranking", { "data-opens": "areas" }, areas.map(item)));
}
