// A list of alerts.

import { h } from "../dom.js";
import { sentence } from "../format.js";
import { badge, linked } from "./parts.js";

const ALERT_TONES = { halted: "bad", diverged: "bad", semantic_change: "info", expertise_shift: "info" };

/** `where(alert)` says when and where it was raised, and `hrefOf(alert)` where to look into it. */
export function alertList(alerts, where, hrefOf) {
  const item = (alert) =>
    h(
      "li",
      badge(sentence(alert.type), ALERT_TONES[alert.type] ?? "warn"),
      h("div", h("strong", linked(hrefOf?.(alert), alert.subject)), h("p", alert.message)),
      h(".note", alert.by != null && [h("bdi", alert.by), " · "], where(alert)),
    );
  return h("ol.feed", alerts.map(item));
}
