// Steps through alerts or dead letters, from the newest back.

import { withParams } from "../address.js";
import { h } from "../dom.js";

/** `found` are oldest first, and were asked for with a limit of one more than `size`. */
export function pager(found, size, before) {
  const step = (label, offset) =>
    h("a.button.secondary", { href: withParams({ before: offset }), onclick: () => scrollTo(0, 0) }, label);
  const steps = [before && step("Newest", null), found.length > size && step("Older", found.at(-size).offset)];
  return steps.some(Boolean) && h("nav.row", { "aria-label": "Pages" }, steps);
}
