// Asks for an API key.

import { apiKey } from "../api.js";
import { h, morph } from "../dom.js";
import { brand } from "../shell.js";
import { field, form } from "../views/forms.js";
import { problem } from "../views/parts.js";

/** Resolve once `check`, which sets `node.trouble`, passes with the key given. */
export function signIn(check, node) {
  const input = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const verdict = h("div");
  return new Promise((resolve) => {
    const submit = async () => {
      apiKey.set(input.value.trim());
      await check();
      if (!node.trouble) return resolve();
      apiKey.forget();
      morph(
        verdict,
        problem(node.trouble.status === 401 ? new Error("This node does not know that key.") : node.trouble),
      );
      input.select();
    };
    const advice = h("p.note", "Use one of its api_keys. It is kept in this tab only, until the tab closes.");
    const content = h(
      ".stack",
      h("div", h("h1", "This node needs a key"), advice),
      field("API key", input),
      verdict,
      h("button", "Continue"),
    );
    document.body.replaceChildren(h("main.sign-in", h(".brand", brand()), h(".card", form(submit, content))));
    input.focus();
  });
}
