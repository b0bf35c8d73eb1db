// The alert feed, of one pipeline or of all.

import { pipelineLink, withParams } from "../address.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { ago, count, moment, sentence } from "../format.js";
import { alertLink } from "../kinds.js";
import { alertList } from "../views/alerts.js";
import { card, chip, empty } from "../views/parts.js";

const MOST = 300;

export const timeAgo = (time) => h("time", { datetime: time, title: moment(time) }, ago(time));

/** `alerts` are oldest first, as the API gives them. */
export function liveAlertList(alerts) {
  if (!alerts.length)
    return empty("No alerts", "One appears here when quality falls, inputs shift or a pipeline halts.");
  const where = ({ pipeline, published }) => [
    h("a", { href: pipelineLink(pipeline) }, pipeline),
    " · ",
    timeAgo(published),
  ];
  return alertList(alerts.toReversed(), where, alertLink);
}

export function alertsPage(visit, pipeline) {
  return visit.live(async ({ type }) => {
    const { alerts } = await get("alerts", { pipeline, limit: MOST });
    const types = [...new Set(alerts.map((alert) => alert.type))].sort();
    const ofType = (wanted) => alerts.filter((alert) => !wanted || alert.type === wanted);
    const filter = (each) =>
      chip(`${sentence(each ?? "all")} · ${count(ofType(each).length)}`, withParams({ type: each }), each === type);
    const note = alerts.length === MOST && `These are the last ${MOST}. The alerts topic holds them all.`;
    const aside = alerts.length > 0 && h("nav.row", { "aria-label": "Type" }, [undefined, ...types].map(filter));
    return card({ title: "Feed", note, aside }, liveAlertList(ofType(type)));
  }, 3);
}
