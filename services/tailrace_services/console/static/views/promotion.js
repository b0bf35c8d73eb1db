// Making a challenger the live model, for every kind that has challengers.

import { h, morph } from "../dom.js";
import { sentence } from "../format.js";
import { badge, problem } from "./parts.js";

const ROLE_TONES = { live: "good", challenger: "info" };

export const modelTitle = ({ name, role }) => h(".row", h("strong", name), badge(sentence(role), ROLE_TONES[role]));

/** `action(model)` is a challenger's button, and `outcome` is where its result is shown. With `by`, both say whose. */
export function promoter(api, consequence) {
  const outcome = h("div", { role: "status" });
  const scope = api.scope ? ` for ${api.scope}` : "";
  const promote = async (name) => {
    if (!confirm(`Make ${name} the live model${scope}? ${consequence}`)) return;
    const done = ({ warning }) =>
      h(
        warning ? "p.notice.warn" : "p.notice.good",
        `The promotion of ${name}${scope} is recorded. It follows the events already waiting.`,
        warning && [" ", h("strong", `Warning: ${warning}`)],
      );
    morph(outcome, await api.post(`models/${encodeURIComponent(name)}/promote`).then(done, problem));
  };
  const action = ({ name, role }) =>
    role === "challenger" &&
    h("button.secondary", { onclick: () => promote(name), "aria-label": `Promote ${name}${scope}` }, "Promote");
  return { outcome, action };
}
