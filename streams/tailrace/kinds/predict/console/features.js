// The form of features. They live in the address, where null stands for a box that was emptied.

import { go, withParams } from "../../address.js";
import { ApiError } from "../../api.js";
import { h, morph } from "../../dom.js";
import { field, form, markAsked, parseJson } from "../../views/forms.js";
import { problem } from "../../views/parts.js";

const MOST_FIELDS = 24;

export function parseFeatures(text) {
  const features = parseJson(text, "The features");
  if (features?.constructor !== Object) throw new ApiError(400, "The features must be a JSON object.");
  return features;
}

export function featureEditor(visit, examples) {
  const fields = h("div");
  const complaint = h("div");
  let read, shown;
  let turn = 0;
  const show = (text) => {
    const features = orNothing(() => parseFeatures(text));
    if (features && fitsFields(features)) read = showFields(fields, features, examples);
    else read = showJson(fields, features ? JSON.stringify(features, null, 2) : text);
    settle(text);
  };
  const settle = (text) => {
    shown = text;
    morph(complaint);
    markAsked(editor);
  };
  const submit = () => {
    let features;
    try {
      features = JSON.stringify(read());
    } catch (error) {
      return morph(complaint, problem(error));
    }
    settle(features);
    go(withParams({ features }));
  };
  const next = () => {
    show(JSON.stringify(examples[turn++ % examples.length]));
    go(withParams({ features: shown }));
  };
  const another = examples.length > 1 && h("button.secondary", { type: "button", onclick: next }, "Another event");
  const editor = form(submit, h(".stack", fields, complaint, h(".row", h("button", "Predict"), another)));
  visit.follow(({ features }) => features !== shown && show(features));
  visit.portable = () => ({ features: orNothing(() => JSON.stringify(read())) ?? shown });
  return editor;
}

function orNothing(work) {
  try {
    return work();
  } catch {
    return undefined;
  }
}

function fitsFields(features) {
  const values = Object.values(features);
  const isPlain = (value) => value === null || typeof value !== "object";
  return values.length > 0 && values.length <= MOST_FIELDS && values.every(isPlain);
}

/** Like `showJson`, it returns a function that reads the features back. An empty box has the examples' type. */
function showFields(holder, features, examples) {
  const inputs = Object.entries(features).map(([name, value]) => {
    const type = typeof (value ?? examples.findLast((each) => Object.hasOwn(each, name))?.[name] ?? "");
    return [name, inputFor(String(value ?? ""), type), type];
  });
  holder.replaceChildren(
    h(
      ".fields",
      inputs.map(([name, input]) => field(name, input)),
    ),
  );
  const valueOf = ({ value, valueAsNumber }, type) =>
    value === "" ? null : { string: value, number: valueAsNumber, boolean: value === "true" }[type];
  return () => Object.fromEntries(inputs.map(([name, input, type]) => [name, valueOf(input, type)]));
}

function inputFor(value, type) {
  const option = (each) => h("option", { selected: each === value }, each);
  if (type === "boolean") return h("select", ["true", "false", ""].map(option));
  return h("input", { value, ...(type === "number" && { type: "number", step: "any" }) });
}

function showJson(holder, json) {
  const text = h("textarea", { rows: 8, spellcheck: "false" }, json);
  holder.replaceChildren(field("As JSON", text));
  return () => parseFeatures(text.value);
}
