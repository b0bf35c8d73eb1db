// Rejected records, with the reason for each.

import { pipelineLink } from "../address.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { card, empty } from "../views/parts.js";
import { timeAgo } from "./alerts.js";

const MOST = 100;

export function deadLettersPage(visit, pipeline) {
  return visit.live(async () => {
    const statuses = visit.node.pipelines.filter(({ name }) => !pipeline || name === pipeline);
    const answers = await Promise.all(
      statuses.map(({ name }) => get(`pipelines/${name}/dead-letters`, { limit: MOST })),
    );
    const letters = answers
      .flatMap((answer) => answer.dead_letters)
      .sort((a, b) => b.offset - a.offset)
      .slice(0, MOST);
    const total = statuses.reduce((sum, status) => sum + status.rejected, 0);
    if (!letters.length) {
      return h(".card", empty("No dead letters", "A record that cannot be learned is kept here, with the reason."));
    }
    const title = total > letters.length ? `The last ${letters.length} of ${count(total)}` : "Rejected records";
    const note = [
      "Once the mapping is mended, ",
      h("code", `tailrace redrive ${pipeline ?? "PIPELINE"}`),
      " tries them again.",
    ];
    return card({ title, note }, h("ol.letters", letters.map(letter)));
  }, 3);
}

function letter({ pipeline, reason, preview, input, published }) {
  const position = input && ` · ${input.topic}, partition ${input.partition}, offset ${input.offset}`;
  return h(
    "li",
    h("strong", reason),
    h("pre", preview || "(empty)"),
    h("p.note", h("a", { href: pipelineLink(pipeline) }, pipeline), " · ", timeAgo(published), position),
  );
}
