// One pipeline: its heading, and its tabs.

import { pipelineLink } from "../address.js";
import { h } from "../dom.js";
import { kindOf } from "../kinds.js";
import { healthBadge } from "../views/health.js";
import { choices, heading } from "../views/parts.js";
import { verdict } from "../views/verdict.js";
import { alertsPage } from "./alerts.js";
import { deadLettersPage } from "./dead-letters.js";
import { monitorPage } from "./monitor.js";
import { tryPage } from "./try.js";

const TABS = new Map([
  ["", ["Monitor", monitorPage]],
  ["try", ["Try it", tryPage]],
  ["alerts", ["Alerts", alertsPage]],
  ["dead-letters", ["Dead letters", deadLettersPage]],
]);

export function pipelinePage(visit, name, tab) {
  if (!TABS.has(tab)) return null;
  const [label, page] = TABS.get(tab);
  const head = visit.live(() => {
    const status = visit.status(name);
    const purpose =
      (kindOf(name).purpose ?? `Of the kind ${status.kind}`) + (status.by ? `, with a model for each ${status.by}` : "");
    const problem = status.problem && h("p.notice.bad", status.problem);
    return [heading(name, `${purpose}.`, healthBadge(status)), problem, verdict(status)];
  }, 1);
  const tabs = [...TABS].map(([key, [text]]) => [text, pipelineLink(name, key), key === tab]);
  return { title: `${name} · ${label}`, content: [head, choices("Views", tabs, "tabs"), page(visit, name)] };
}
