// The page of a kind that brings none: a form for each route, made from the schema of its arguments.

import { h, morph } from "../dom.js";
import { kindOf } from "../kinds.js";
import { field, form, markAsked, parseJson, replyTo } from "../views/forms.js";
import { card, empty, loading, problem } from "../views/parts.js";

export function routesPage(visit, { name, api, examples }) {
  const { routes } = kindOf(name);
  if (!routes.length) return h(".card", empty("This kind has no routes", "Its results are in its topics."));
  return routes.map((route) => routeCard(api, route, examples[route.handler]?.at(-1) ?? {}));
}

function routeCard(api, { method, path, summary, command, params }, example) {
  const { content, read } = params.additionalProperties ? jsonEditor(example) : fieldsEditor(params, example);
  const outcome = h("div", { role: "status" });
  let latest = 0;
  const submit = async () => {
    if (command && !confirm(`${summary}? This changes the model.`)) return;
    const turn = ++latest;
    markAsked(question);
    morph(outcome, loading());
    const shown = await answer().catch(problem);
    if (turn === latest) morph(outcome, shown);
  };
  const answer = async () => h("pre", JSON.stringify(await ask(api, method, path, read()), null, 2));
  const question = form(submit, h(".stack", content, h(".row", h("button", command ? "Send" : "Ask"))));
  return card({ title: summary, note: h("code", `${method} ${path}`) }, question, replyTo(question, outcome));
}

function ask(api, method, path, values) {
  const filled = path.slice(1).replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(values[name]));
  const rest = Object.fromEntries(Object.entries(values).filter(([name]) => !path.includes(`{${name}}`)));
  if (method === "GET" || !path.includes("{")) return api[method.toLowerCase()](filled, rest);
  return api[method.toLowerCase()](filled, {}, rest);
}

function jsonEditor(example) {
  const text = h("textarea", { rows: 8, spellcheck: "false" }, JSON.stringify(example, null, 2));
  return { content: field("As JSON", text), read: () => parseJson(text.value, "The text") };
}

/** Text is taken as it is typed, and any other value as JSON. An empty box is left out. */
function fieldsEditor({ properties = {}, required = [] }, example) {
  const boxes = Object.entries(properties).map(([name, schema]) => {
    const isText = [schema, ...(schema.anyOf ?? [])].some(({ type }) => type === "string");
    const show = (value) => (value == null || isText ? value : JSON.stringify(value));
    const attributes = { value: show(example[name]), placeholder: show(schema.default), title: schema.description };
    return { name, isText, input: h("input", { ...attributes, required: required.includes(name) }) };
  });
  const entry = ({ name, isText, input }) => [name, isText ? input.value : parseJson(input.value, name)];
  return {
    content: h(
      ".fields",
      boxes.map(({ name, input }) => field(name, input)),
    ),
    read: () => Object.fromEntries(boxes.filter(({ input }) => input.value !== "").map(entry)),
  };
}
