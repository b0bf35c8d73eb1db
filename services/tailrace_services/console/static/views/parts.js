// The small pieces that every page is made of.

import { h } from "../dom.js";
import { count, sentence } from "../format.js";

export const heading = (title, note, ...aside) =>
  h("header.heading", h("div", h("h1", title), note && h("p.note", note)), h(".row", aside));

export function card({ title, note, aside }, ...body) {
  return h("section.card", h("header", h("div", h("h2", title), note && h(".note", note)), aside), body);
}

export const tile = (label, value, note) => h(".tile", h("dt", label), h("dd.value", value), h("dd.note", note));
export const tiles = (...items) => h("dl.tiles", items);
export const badge = (label, tone = "neutral") => h(`span.badge.${tone}`, label);
export const empty = (title, advice) => h(".empty", h("strong", title), advice && h("p.note", advice));
export const loading = () => h(".loading", { role: "img", "aria-label": "Loading" }, h("i"), h("i"), h("i"));

export function problem(error) {
  if (error.status === 404) return empty("Not found", error.message);
  return h("p.notice.bad", { role: "alert" }, error.message);
}

/** A link if there is somewhere to go, since a report has no other pages. */
export const linked = (href, ...content) => (href ? h("a", { href }, content) : h("span", content));

export const chip = (label, href, current) =>
  h(href ? "a.chip" : "span.chip", { href, "aria-current": current && "true" }, label);

export const bar = (share) => h("meter", { value: Math.max(0, share) || 0, "aria-hidden": "true" });

/** `options` are `[label, href, current]`. */
export function choices(label, options, style = "segments") {
  const choice = ([text, href, current]) => h("a", { href, "aria-current": current && "true" }, text);
  return h(`nav.${style}`, { "aria-label": label }, options.map(choice));
}

/** `columns` are `[title, cell(row), class]`. */
export function table(columns, rows) {
  const head = columns.map(([title, , style = ""]) => h(`th.${style}`, { scope: "col" }, title));
  const line = (row) =>
    h(
      "tr",
      columns.map(([, cell, style = ""]) => h(`td.${style}`, cell(row))),
    );
  return h(".scroll", h("table", h("thead", h("tr", head)), h("tbody", rows.map(line))));
}

/** `pairs` are `[name, value]`. */
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );

/** Most counts are of things that seldom happen, so zeros are left out. */
export function countsCard(title, counts) {
  const pairs = Object.entries(counts).filter(([, value]) => value);
  const shown = facts(pairs.map(([name, value]) => [sentence(name), count(value)]));
  return card({ title }, pairs.length ? shown : h("p.note", "Nothing so far."));
}
