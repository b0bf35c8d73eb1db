// Prepares a kind's own page: waits until there is a model to ask, and finds examples to ask it about.

import { here, link } from "../address.js";
import { modelApi } from "../api.js";
import { h } from "../dom.js";
import { kindOf } from "../kinds.js";
import { lookUp } from "../views/forms.js";
import { empty, loading, problem } from "../views/parts.js";
import { routesPage } from "./routes.js";

const VALUES_OFFERED = 12;
const RETRY_MS = 2000;

export function tryPage(visit, name) {
  const holder = h(".stack", loading());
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
  const api = modelApi(name, by);
  const examples = await api.get("examples");
  if (visit.ended) return [];
  const { page = routesPage, failure } = kindOf(name);
  return [
    failure && problem(new Error(`This kind's own page does not load: ${failure.message}`)),
    field && chooser(visit, field, values),
    field && !by ? empty(`Name a ${field} to ask its model`) : await page(visit, { name, api, examples }),
  ];
}

function chooser(visit, field, values) {
  // Another model knows other ids, so the rest of the address is dropped.
  const hrefOf = (changes) => link(here().path, changes);
  const examples = values.slice(0, VALUES_OFFERED);
  return h(
    ".card.chooser",
    lookUp(visit, { name: "by", label: `Model for ${field}`, action: "Open", examples, hrefOf }),
  );
}
