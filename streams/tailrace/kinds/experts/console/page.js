// Search for experts, see a person's profile, and browse the areas.

import { withParams } from "../../address.js";
import { h } from "../../dom.js";
import { percent, plural } from "../../format.js";
import { areaGrid } from "./areas.js";
import { lookUp } from "../../views/forms.js";
import { bar, card, empty } from "../../views/parts.js";

const EXPERTS = 5;
const AREAS_A_LEVEL = 4;
const AREAS = 24;

const authorHref = (author) => withParams({ author });
const areaHref = (area) => withParams({ area: area.path });

export const alertParams = ({ type, subject }) => type === "expertise_shift" && { author: subject };

export function page(visit, { api, examples }) {
  visit.assume({ text: examples.keywords[0], author: examples.authors[0] });
  const search = ({ text }) =>
    text?.trim() ? api.post("experts", { text, n: EXPERTS, evidence: 2 }).then(expertList) : empty("Name a subject");
  const profile = ({ author }) =>
    author ? api.get("profile", { author, n: AREAS_A_LEVEL }).then(profileLevels) : empty("Name a person");
  return [
    h(
      ".columns",
      card(
        { title: "Find experts", note: "People whose work matches best, with the evidence." },
        lookUp(visit, {
          name: "text",
          label: "Keywords, or a title and abstract",
          action: "Search",
          examples: examples.keywords.slice(0, 4),
        }),
        visit.live(search, 10),
      ),
      card(
        { title: "Profile", note: "How a person's work is spread over the areas." },
        lookUp(visit, { name: "author", label: "Person", action: "Show", examples: examples.authors.slice(0, 3) }),
        visit.live(profile, 10),
      ),
    ),
    visit.live(({ area }) => areasCard(api, area), 10),
  ];
}

function expertList({ experts }) {
  if (!experts.length) return empty("Nobody matches", "No publication has any of these words.");
  const evidence = ({ id, title, time }) => h("p.note", `${title || id} (${time.slice(0, 4)})`);
  const item = (expert) =>
    h(
      "li",
      h("div", h("a", { href: authorHref(expert.author) }, expert.author), expert.evidence.map(evidence)),
      bar(expert.score / experts[0].score),
      h("span.note.number", { title: "Publications in all" }, plural(expert.publications, "work")),
    );
  return h("ol.ranking.numbered", experts.map(item));
}

function profileLevels({ levels }) {
  const item = (area) =>
    h(
      "li",
      h("a", { href: areaHref(area) }, area.name),
      bar(area.share),
      h("span.note.number", percent(area.share, 0)),
    );
  return levels.map(({ level, areas }) => h("div", h("h3", `Level ${level}`), h("ol.ranking", areas.map(item))));
}

async function areasCard(api, path) {
  const top = h("a", { href: withParams({ area: null }) }, "All areas");
  try {
    const [{ areas, more }, trail, leaders] = await Promise.all([
      api.get("areas", { parent: path, depth: 1, n: AREAS, top: 3 }),
      ancestors(api, path),
      path && api.post("experts", { area: path, n: EXPERTS, evidence: 1 }),
    ]);
    const crumbs = h(
      "nav.row",
      { "aria-label": "Areas above" },
      top,
      trail.map((area) => ["›", h("a", { href: areaHref(area) }, area.name)]),
    );
    const note = path
      ? crumbs
      : `Found from who writes with whom, and about what.${more ? ` These are the largest ${AREAS}.` : ""}`;
    return card(
      { title: "Areas", note },
      (areas.length > 0 || !path) && areaGrid(areas, areaHref, authorHref),
      leaders && [h("h3", "Experts in this area"), expertList(leaders)],
    );
  } catch (error) {
    if (error.status !== 404) throw error;
    return card({ title: "Areas", note: top }, empty("This area is gone", "Areas merge and split as more is learned."));
  }
}

/** The areas along a path such as `5-12`, each found among its parent's. */
async function ancestors(api, path) {
  const ids = path?.split("-") ?? [];
  const named = async (id, depth) => {
    const { areas } = await api.get("areas", { parent: ids[depth - 1], depth: 1, n: 200, top: 0 });
    return (
      areas.find((area) => String(area.id) === id) ?? { path: ids.slice(0, depth + 1).join("-"), name: `Area ${id}` }
    );
  };
  return Promise.all(ids.map(named));
}
