// Forms that write to the address, from which the rest of the page follows.

import { go, withParams } from "../address.js";
import { ApiError } from "../api.js";
import { h } from "../dom.js";
import { chip } from "./parts.js";

export const field = (label, input) => h("label.field", h("span.clip", label), input);

export function form(onSubmit, ...content) {
  const onsubmit = (event) => {
    event.preventDefault();
    onSubmit();
  };
  return h("form", { onsubmit }, content);
}

/** Declare that what a form now holds is the question being answered. */
export const markAsked = (question) => question.dispatchEvent(new Event("asked"));

/** Holds the answer to a form, and withholds it while the form has been edited and not submitted. */
export function replyTo(question, ...answer) {
  const reply = h(".reply", h("p.note", "Submit your changes to see their answer."), h(".stack", answer));
  const values = () => JSON.stringify([...question.elements].map((input) => input.value));
  let asked = values();
  const compare = () => reply.classList.toggle("withheld", values() !== asked);
  question.addEventListener("input", compare);
  question.addEventListener("asked", () => {
    asked = values();
    compare();
  });
  return reply;
}

/** Keep `inputs`, by name, in step with those parameters. Returns a function that discards any edits. */
export function mirror(visit, question, inputs) {
  let shown;
  const fill = () => {
    for (const [name, input] of Object.entries(inputs)) input.value = visit.params[name] ?? "";
    markAsked(question);
  };
  visit.follow((params) => {
    const wanted = JSON.stringify(Object.keys(inputs).map((name) => params[name]));
    if (wanted !== shown) fill();
    shown = wanted;
  });
  return fill;
}

/** Examples to click for the parameter `name`. `discardEdits` is called first, as the address may stay the same. */
export function exampleChips(visit, name, examples, hrefOf, discardEdits) {
  const example = (value, params) =>
    Object.assign(chip(value, hrefOf(value), value === params[name]), {
      onclick: (event) => {
        event.currentTarget.href = hrefOf(value);
        discardEdits();
      },
    });
  const row = (params) =>
    h(
      ".row.examples",
      h("span.note", "Try"),
      examples.map((each) => example(each, params)),
    );
  return examples.length > 0 && visit.live(row, 60);
}

/** One box for the parameter `name`, with examples to click, and below them the `answer` if one is given. */
export function lookUp(visit, { name, label, action, examples, hrefOf = withParams, answer }) {
  const input = h("input", { name, required: true, autocomplete: "off", spellcheck: "false" });
  const hrefFor = (value) => hrefOf({ [name]: value });
  const question = form(() => go(hrefFor(input.value)), h(".search", field(label, input), h("button", action)));
  const discardEdits = mirror(visit, question, { [name]: input });
  return [question, exampleChips(visit, name, examples, hrefFor, discardEdits), answer && replyTo(question, answer)];
}

/** It refuses text as the node would, since the browser's own message speaks of tokens. */
export function parseJson(text, what) {
  try {
    return JSON.parse(text);
  } catch {
    throw new ApiError(400, `${what} could not be read as JSON. Check the quotes, commas and brackets.`);
  }
}

/** `options` are `[value, label]`. */
export function select(label, name, options, chosen) {
  const onchange = (event) => go(withParams({ [name]: event.target.value }));
  const option = ([value, text]) => h("option", { value, selected: value === (chosen ?? "") }, text);
  return h("select", { "aria-label": label, onchange }, options.map(option));
}
