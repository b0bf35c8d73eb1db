// The alert feed, of one pipeline or of all.

import { pipelineLink, withParams } from "../address.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { ago, count, moment, sentence } from "../format.js";
import { alertLink } from "../kinds.js";
import { alertList } from "../views/alerts.js";
import { pager } from "../views/pager.js";
import { card, chip, empty } from "../views/parts.js";

const PAGE = 100;
const BACKLOG_MS = 3_600_000;

export const timeAgo = (time) => h("time", { datetime: time, title: moment(time) }, ago(time));

/** `alerts` are oldest first, as the API gives them. */
export function liveAlertList(alerts) {
  if (!alerts.length)
    return empty("No alerts", "One appears here when quality falls, inputs shift or a pipeline halts.");
  const where = ({ pipeline, published, time }) => [
    h("a", { href: pipelineLink(pipeline) }, pipeline),
    " · ",
    timeAgo(published),
    Date.parse(published) - Date.parse(time) > BACKLOG_MS && h("div", `Event time: ${moment(time)}`),
  ];
  return alertList(alerts.toReversed(), where, alertLink);
}

export function alertsPage(visit, pipeline) {
  return visit.live(async ({ type, before }) => {
    const { alerts, types } = await get("alerts", { pipeline, type, before, limit: PAGE + 1 });
    const total = Object.values(types).reduce((sum, number) => sum + number, 0);
    const filter = (each) => {
      const label = `${sentence(each ?? "all")} · ${count(each ? types[each] : total)}`;
      return chip(label, withParams({ type: each, before: null }), each === type);
    };
    const aside = total > 0 && h("nav.row", { "aria-label": "Type" }, [undefined, ...Object.keys(types)].map(filter));
    // Not every halt can leave an alert, and one that did may have expired.
    const halted = visit.node.pipelines.filter(({ name, state }) => state === "halted" && name === (pipeline ?? name));
    const list = alerts.length || !(halted.length || total) ? liveAlertList(alerts.slice(-PAGE)) : empty("None to list");
    return [
      !pipeline && halted.map(({ name, problem }) => h("p.notice.bad", `${name} is halted. ${problem}`)),
      card({ title: "Feed", aside }, list, pager(alerts, PAGE, before)),
    ];
  }, 3);
}
