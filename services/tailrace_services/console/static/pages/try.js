// Prepares a kind's own page: waits until there is a model to ask, and finds examples to ask it about.

import { here, link } from "../address.js";
import { modelApi } from "../api.js";
import { h } from "../dom.js";
import { kindOf } from "../kinds.js";
import { lookUp, replyTo } from "../views/forms.js";
import { empty, loading, problem } from "../views/parts.js";
import { routesPage } from "./routes.js";

const VALUES_OFFERED = 12;
const RETRY_MS = 2000;

export function tryPage(visit, name) {
  const holder = h(".stack", { onclick: revealTarget }, loading());
  visit.answering = true;
  const open = async () => {
    if (visit.ended) return;
    const waiting = obstacle(visit.status(name));
    try {
      holder.replaceChildren(waiting ? h(".card", waiting) : h(".stack", await content(visit, name)));
      if (!waiting) return;
    } catch (error) {
      holder.replaceChildren(problem(error));
    }
    setTimeout(open, RETRY_MS);
  };
  open();
  return holder;
}

/** A link in an element with `data-opens` changes the element with that id, which may be off the screen. */
function revealTarget(event) {
  const id = event.target.closest("a[href]")?.closest("[data-opens]")?.dataset.opens;
  const target = id && document.getElementById(id);
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  // After the link has been followed, so that Back returns to where it was clicked.
  setTimeout(() => {
    const { top } = target.getBoundingClientRect();
    if (top < 0 || top > innerHeight / 2) target.scrollIntoView();
    target.tabIndex = -1;
    target.focus({ preventScroll: true });
  });
}

function obstacle({ name, state, events }) {
  if (state === "compiling") return empty("The model is being compiled", "This page opens when it is ready.");
  if (state === "restoring") return empty("The model is being restored", "This page opens when it is ready.");
  if (state === "idle") return empty("Another node holds this model", "Ask one whose role is all or serve.");
  if (!events)
    return empty("Nothing has been learned yet", ["Send it some events: ", h("code", `tailrace send ${name} FILE`)]);
  return null;
}

async function content(visit, name) {
  const { by: field } = visit.status(name);
  const values = field ? (await modelApi(name).get("examples")).by : [];
  visit.assume({ by: values[0] });
  const by = field ? visit.params.by : undefined;
  const api = { ...modelApi(name, by), scope: by && `${field} ${by}` };
  const examples = await api.get("examples");
  if (visit.ended) return [];
  const { page = routesPage, failure } = kindOf(name);
  const own = field && !by ? empty(`Name a ${field} to ask its model`) : await page(visit, { name, api, examples });
  return [
    failure && problem(new Error(`This kind's own page does not load: ${failure.message}`)),
    field ? withChooser(visit, field, values, own) : own,
  ];
}

function withChooser(visit, field, values, own) {
  // Another model knows other ids, so only what the page calls portable is kept.
  const hrefOf = (changes) => link(here().path, { ...changes, ...visit.portable() });
  const examples = values.slice(0, VALUES_OFFERED);
  const [question, chips] = lookUp(visit, { name: "by", label: `Model for ${field}`, action: "Open", examples, hrefOf });
  return [h(".card.chooser", question, chips), replyTo(question, own)];
}
