// Search for experts, see a person's profile, and browse the areas.

import { withParams } from "../../address.js";
import { h } from "../../dom.js";
import { card, empty } from "../../views/parts.js";
import { areaGrid } from "./areas.js";
import { personCard } from "./person.js";
import { authorHref, expertList, searchCard } from "./search.js";

const EXPERTS = 10;
const AREAS = 24;

const areaHref = (area) => withParams({ area: area.path });

export const alertParams = ({ type, subject }) => type === "expertise_shift" && { author: subject };

export function page(visit, { api, examples }) {
  visit.assume({ text: examples.keywords[0], author: examples.authors[0] });
  return [
    h(
      ".columns",
      searchCard(visit, api, examples.keywords.slice(0, 4)),
      h(".target", { id: "person" }, personCard(visit, api, examples.authors.slice(0, 3), areaHref)),
    ),
    h(
      ".target",
      { id: "areas" },
      visit.live(({ area }) => areasCard(api, area), 10),
    ),
  ];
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
      leaders && [h("h3", "Experts in this area"), expertList(leaders.experts)],
    );
  } catch (error) {
    if (error.status === 422)
      return card({ title: "Areas", note: top }, empty("There is no such area", "An area's path is like 5 or 5-12."));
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
