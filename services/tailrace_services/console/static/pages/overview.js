// Every pipeline at a glance, and the latest alerts.

import { link, pipelineLink } from "../address.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { count, figure, NOTHING } from "../format.js";
import { lately, measuresOf, metricLabel, metricValue } from "../metrics.js";
import { healthBadge, isKnown, rates } from "../views/health.js";
import { card, facts } from "../views/parts.js";
import { sparkline } from "../views/sparkline.js";
import { verdict } from "../views/verdict.js";
import { liveAlertList } from "./alerts.js";

const SPARK_SECONDS = 300;
const ALERTS_MARKED = 100;
const ALERTS_LISTED = 6;

export function overviewPage(visit) {
  return visit.live(async () => {
    const { pipelines } = visit.node;
    const [{ alerts }, ...histories] = await Promise.all([
      get("alerts", { limit: ALERTS_MARKED }),
      ...pipelines.map(({ name }) => get(`pipelines/${name}/history`, { seconds: SPARK_SECONDS })),
    ]);
    const aside = h("a", { href: link("alerts") }, "All alerts");
    return [
      h(
        ".pipelines",
        pipelines.map((status, index) => pipelineCard(status, histories[index], alerts)),
      ),
      card({ title: "Latest alerts", aside }, liveAlertList(alerts.slice(-ALERTS_LISTED))),
    ];
  });
}

function pipelineCard(status, history, alerts) {
  const { name, kind, by, problem } = status;
  const pace = rates(history);
  const { label, value, values } = headline(status, history) ?? {
    label: "Events a second",
    value: figure(pace.at(-1)),
    values: pace,
  };
  const alertTimes = alerts.filter((alert) => alert.pipeline === name).map((alert) => alert.published);
  const known = isKnown(status);
  const open = status.open_dead_letters;
  return card(
    {
      title: h("a", { href: pipelineLink(name) }, name),
      note: by ? `${kind}, by ${by}` : kind,
      aside: healthBadge(status),
    },
    problem && h("p.notice.bad", problem),
    verdict(status),
    h(".headline", h("span.value", known ? value : NOTHING), h("span.note", label)),
    sparkline(history.times, values, alertTimes),
    facts([
      ["Events", count(known ? status.events : null)],
      ["Lag", count(known ? status.lag : null)],
      ["Dead letters", open ? h("a", { href: pipelineLink(name, "dead-letters") }, `${count(open)} open`) : count(open)],
    ]),
    h("a.button.secondary", { href: pipelineLink(name, "try"), "aria-label": `Try it: ${name}` }, "Try it"),
  );
}

function headline(status, history) {
  const name = measuresOf(status)[0]?.name;
  if (!name) return undefined;
  const value = metricValue(name, lately(status, name));
  return { label: metricLabel(name), value, values: history.metrics[name] ?? [] };
}
