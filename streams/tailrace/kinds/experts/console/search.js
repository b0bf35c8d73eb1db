// The search for experts: its form, what was made of the query, and the people found.

import { go, withParams } from "../../address.js";
import { h } from "../../dom.js";
import { plural } from "../../format.js";
import { exampleChips, field, form, mirror, replyTo } from "../../views/forms.js";
import { bar, card, chip, empty } from "../../views/parts.js";

const AT_FIRST = 10;
const MOST = 500;
const TERMS = 12;
const LISTS = {
  exclude_coauthors_of: "These people and their co-authors",
  exclude_colleagues_of: "These people and their colleagues",
  exclude: "Just these people",
  exclude_affiliations: "Everyone at these institutions",
};

export const authorHref = (author) => withParams({ author, works: null });

const listed = (text = "") =>
  text
    .split(";")
    .map((each) => each.trim())
    .filter(Boolean);

export function searchCard(visit, api, examples) {
  const search = async (params) => {
    if (!params.text?.trim()) return empty("Name a subject");
    const n = Number(params.n) || AT_FIRST;
    const lists = Object.fromEntries(Object.keys(LISTS).map((name) => [name, listed(params[name])]));
    const answer = await api.post("experts", { text: params.text, n, conflict_years: params.years || null, ...lists });
    const more = answer.experts.length === n && n < MOST;
    return [
      reading(answer),
      exclusions(answer, params),
      expertList(answer.experts),
      more && h("p", h("a", { href: withParams({ n: Math.min(2 * n, MOST) }) }, "Show more people")),
    ];
  };
  const { question, discardEdits } = searchForm(visit);
  return card(
    { title: "Find experts", note: "People whose closest publications match best, with those as evidence." },
    question,
    exampleChips(visit, "text", examples, (text) => withParams({ text, n: null }), discardEdits),
    replyTo(question, visit.live(search, 10)),
  );
}

function searchForm(visit) {
  const inputs = {
    text: h("textarea.prose", { rows: 5, required: true, maxlength: 20_000 }),
    ...Object.fromEntries(Object.keys(LISTS).map((name) => [name, h("input", { autocomplete: "off" })])),
    years: h("input", { type: "number", min: 1, max: 1000, placeholder: "All" }),
  };
  const conflicts = h(
    "details",
    h("summary", "Leave out"),
    h(
      ".stack",
      h("p.note", "Put a semicolon between names."),
      Object.entries(LISTS).map(([name, label]) => field(label, inputs[name])),
      field("Years for which a conflict lasts", inputs.years),
    ),
  );
  visit.follow((params) => (conflicts.open ||= Object.keys(LISTS).some((name) => params[name])));
  const values = () => Object.fromEntries(Object.entries(inputs).map(([name, input]) => [name, input.value]));
  const submit = () => go(withParams({ ...values(), n: null }));
  inputs.text.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    inputs.text.form.requestSubmit();
  });
  const text = field("Keywords, or a title and abstract", inputs.text);
  const question = form(submit, h(".stack", text, conflicts, h(".row", h("button", "Search"))));
  return { question, discardEdits: mirror(visit, question, inputs) };
}

function reading({ matched, corrected, unmatched }) {
  const terms = matched.slice(0, TERMS).map((term) => chip(term));
  return [
    terms.length > 0 && h(".row", { role: "group", "aria-label": "Matched" }, h("span.note", "Matched"), terms),
    Object.entries(corrected).map(([word, meant]) => h("p.note", `Searched for “${meant}” in place of “${word}”.`)),
    unmatched.length > 0 && h("p.note", `No publication has these words: ${unmatched.join(", ")}.`),
  ];
}

function exclusions({ unknown, same_person, suggestions }, params) {
  const replacing = (name, id) => {
    const swap = (list) => listed(params[list]).map((each) => (each === name ? id : each));
    return withParams(Object.fromEntries(Object.keys(LISTS).map((list) => [list, swap(list).join("; ")])));
  };
  const stranger = (name) =>
    h(
      "p.notice.warn",
      `Nothing is known of “${name}”, so it leaves no one out. `,
      Object.hasOwn(suggestions, name) && [
        "Did you mean ",
        suggestions[name].map((id, place) => [place > 0 && " or ", h("a", { href: replacing(name, id) }, id)]),
        "?",
      ],
    );
  return [
    unknown.filter((name) => !Object.hasOwn(same_person, name)).map(stranger),
    Object.entries(same_person).map(([name, ids]) => h("p.note", `Left out as possibly “${name}”: ${ids.join("; ")}.`)),
  ];
}

export function expertList(experts) {
  if (!experts.length) return empty("Nobody matches", "No one who may be named has a publication with these words.");
  const evidence = ({ id, title, time, terms }) =>
    h("p.note", `${title || id} (${time.slice(0, 4)})`, terms.length > 0 && [" · ", h("em", terms.join(", "))]);
  const item = (expert) =>
    h(
      "li",
      h("div", h("a", { href: authorHref(expert.author) }, expert.name), expert.evidence.map(evidence)),
      bar(expert.score / experts[0].score),
      h("span.note.number", { title: "Publications in all" }, plural(expert.publications, "work")),
    );
  return h("ol.ranking.numbered", { "data-opens": "person" }, experts.map(item));
}
