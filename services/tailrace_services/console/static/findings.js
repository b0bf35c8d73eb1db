// A report's findings as they are, for a kind that brings no `report.js`.

import { h } from "./dom.js";
import { sentence } from "./format.js";
import { card } from "./views/parts.js";

export const findingCards = (answers) =>
  Object.entries(answers).map(([handler, answer]) =>
    card({ title: sentence(handler) }, h("pre", JSON.stringify(answer, null, 2))),
  );
