// Forms that write to the address, from which the rest of the page follows.

import { go, withParams } from "../address.js";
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

/** One box for the parameter `name`, with examples to click. */
export function lookUp(visit, { name, label, action, examples, hrefOf = withParams }) {
  const input = h("input", { name, required: true, autocomplete: "off", spellcheck: "false" });
  let shown;
  visit.follow((params) => {
    if (params[name] !== shown) input.value = (shown = params[name]) ?? "";
  });
  const example = (value, params) => chip(value, hrefOf({ [name]: value }), value === params[name]);
  return [
    form(() => go(hrefOf({ [name]: input.value })), h(".search", field(label, input), h("button", action))),
    examples.length > 0 &&
      visit.live(
        (params) =>
          h(
            ".row.examples",
            h("span.note", "Try"),
            examples.map((each) => example(each, params)),
          ),
        60,
      ),
  ];
}

/** `options` are `[value, label]`. */
export function select(label, name, options, chosen) {
  const onchange = (event) => go(withParams({ [name]: event.target.value }));
  const option = ([value, text]) => h("option", { value, selected: value === (chosen ?? "") }, text);
  return h("select", { "aria-label": label, onchange }, options.map(option));
}
