// Rejected records as a work list: what is open and why, and a way to try it again.

import { go, pipelineLink, withParams } from "../address.js";
import { get, post } from "../api.js";
import { h, morph } from "../dom.js";
import { count, plural } from "../format.js";
import { field, form } from "../views/forms.js";
import { pager } from "../views/pager.js";
import { badge, card, choices, empty, facts, problem } from "../views/parts.js";
import { timeAgo } from "./alerts.js";

const PAGE = 50;
const CAUSES_ON_OVERVIEW = 5;
const RESOLUTIONS = { redriven: "Redriven", reset: "Closed by a reset" };

export function deadLettersPage(visit, pipeline) {
  if (!pipeline) return visit.live(() => everyPipeline(visit), 3);
  const outcome = h("div", { role: "status" });
  const shown = (params) => (params.letter ? wholeLetter(pipeline, params.letter) : workList(pipeline, params));
  const controls = visit.live(({ state }) => toolbar(visit, pipeline, state, outcome), 1);
  return [h(".card", controls, searchBox(visit), outcome), visit.live(shown, 3)];
}

const noneOpen = () =>
  empty("No open dead letters", "A record that cannot be learned is kept here, with the reason.");

async function everyPipeline(visit) {
  const answers = await Promise.all(
    visit.node.pipelines.map(async ({ name }) => [name, await get(`pipelines/${name}/dead-letters`, { limit: 1 })]),
  );
  const summary = ([name, { total, causes }]) =>
    card(
      { title: h("a", { href: pipelineLink(name, "dead-letters") }, name), aside: badge(`${count(total)} open`, "warn") },
      causeList(causes.slice(0, CAUSES_ON_OVERVIEW), (cause) => pipelineLink(name, "dead-letters", { cause })),
    );
  const open = answers.filter(([, { total }]) => total);
  return open.length ? open.map(summary) : h(".card", noneOpen());
}

function toolbar(visit, pipeline, state, outcome) {
  const open = visit.status(pipeline).open_dead_letters;
  const tab = (label, value) => [label, pipelineLink(pipeline, "dead-letters", { state: value }), value === state];
  const redrive = async () => {
    if (!confirm(`Try all ${plural(open, "open dead letter")} of ${pipeline} again, under its present settings?`)) return;
    morph(outcome, h("p.notice.info", "Sending them again…"));
    morph(outcome, await post(`pipelines/${pipeline}/dead-letters/redrive`).then(redriven, problem));
  };
  return h(
    ".row.apart",
    choices("State", [tab(`Open · ${count(open)}`), tab("Resolved", "resolved")]),
    h("button", { onclick: redrive, disabled: !open }, "Redrive"),
  );
}

function searchBox(visit) {
  const input = h("input", { type: "search", maxlength: 200, autocomplete: "off", spellcheck: "false" });
  visit.follow(({ q }) => (input.value = q ?? ""));
  const search = () => go(withParams({ q: input.value.trim(), cause: null, before: null, letter: null }));
  return form(search, h(".search", field("Text in the reason or the record", input), h("button.secondary", "Search")));
}

const redriven = ({ sent, too_large, erased }) =>
  h(
    "p.notice.info",
    `Sent ${plural(sent, "record")} again, behind the events that are waiting. Any that fail again will be open.`,
    too_large > 0 && ` ${count(too_large)} cannot be sent, being too large.`,
    erased > 0 && ` ${count(erased)} of erased users were closed.`,
  );

async function workList(pipeline, { state, cause, q, before }) {
  const found = await get(`pipelines/${pipeline}/dead-letters`, { state, cause, q, before, limit: PAGE + 1 });
  if (!found.causes.length) return h(".card", q ? empty("Nothing matches") : state ? empty("None") : noneOpen());
  const choose = (each) => withParams({ cause: each === cause ? null : each, before: null });
  const everything = cause && h("a", { href: choose(cause) }, "Show all reasons");
  return [
    card({ title: "Reasons", aside: everything }, causeList(found.causes, choose, cause)),
    card(
      { title: "Records", note: `${count(found.total)} in all, newest first.` },
      h("ol.letters", found.dead_letters.slice(-PAGE).toReversed().map(letter)),
      pager(found.dead_letters, PAGE, before),
    ),
  ];
}

function causeList(causes, hrefOf, chosen) {
  const row = ({ cause, count: records }) =>
    h(
      "li",
      h("a", { href: hrefOf(cause), "aria-current": cause === chosen && "true" }, cause),
      h("span.number", count(records)),
    );
  return h("ol.causes", causes.map(row));
}

const position = ({ topic, partition, offset }) => `${topic}, partition ${partition}, offset ${offset}`;

function letter({ reason, preview, first_input, published, attempts, truncated, resolution, offset }) {
  return h(
    "li",
    h(".row.apart", h("strong", reason), resolution && badge(RESOLUTIONS[resolution])),
    h("pre", preview || "(empty)"),
    h(
      "p.note",
      timeAgo(published),
      ` · ${position(first_input)}`,
      attempts > 1 && ` · rejected ${count(attempts)} times`,
      truncated && " · too large to redrive",
      " · ",
      h("a", { href: withParams({ letter: offset }), onclick: () => scrollTo(0, 0) }, "Whole record"),
    ),
  );
}

async function wholeLetter(pipeline, offset) {
  const found = await get(`pipelines/${pipeline}/dead-letters/${encodeURIComponent(offset)}`);
  const headers = Object.entries(found.headers).map(([name, value]) => [`Header ${name}`, value]);
  return card(
    { title: "Whole record", note: found.reason, aside: h("a", { href: withParams({ letter: null }) }, "Back to the list") },
    facts([
      ["First written at", position(found.first_input)],
      ["State", RESOLUTIONS[found.resolution] ?? "Open"],
      ["Times rejected", count(found.attempts)],
      ["Key", found.key ?? "None"],
      ...headers,
    ]),
    found.truncated && h("p.notice.warn", "The record is over the size limit, so only its start is kept here."),
    h("pre.record", found.record || "(empty)"),
  );
}
