// Runs of `tailrace job`, each with its figure beside its baselines'.

import { link } from "../address.js";
import { get, getText } from "../api.js";
import { h, morph } from "../dom.js";
import { figure, sentence } from "../format.js";
import { badge, card, empty, heading, loading, problem } from "../views/parts.js";
import { timeAgo } from "./alerts.js";

const TONES = { started: "info", finished: "good", failed: "bad", stopped: "warn", lost: "bad" };
const LOST = "It has not ended, and gives no sign of life. It was probably killed, or its machine is away.";

export function jobsPage(visit) {
  return visit.live(async () => {
    const { jobs } = await get("jobs");
    const advice = ["Run ", h("code", "tailrace job"), " with this node's settings file to see what there is."];
    return jobs.length ? jobs.map(runCard) : h(".card", empty("No job has run yet", advice));
  }, 3);
}

export function reportPage(id) {
  const holder = h("div", loading());
  const framed = (report) => {
    const frame = h("iframe.report-frame", { src: "console/report-frame.html", title: "The job's report" });
    frame.addEventListener("load", () => frame.contentWindow.postMessage(report, "*"), { once: true });
    return frame;
  };
  const report = getText(`jobs/${encodeURIComponent(id)}/report`).then(framed, problem);
  report.then((content) => morph(holder, content));
  return [heading("Report", null, h("a", { href: link("jobs") }, "All jobs")), holder];
}

function runCard(run) {
  const { job, input, status, time, seconds, headline, notes } = run;
  const note = [input, " · started ", timeAgo(time), seconds != null && ` · took ${figure(seconds)} s`];
  const summary = status === "lost" ? LOST : run.summary;
  const told = h(
    ".stack",
    h("p.lines", summary),
    notes.map((each) => h("p.note", each)),
    status === "finished" && results(run),
  );
  return card(
    { title: job, note, aside: badge(sentence(status), TONES[status]) },
    summary && (headline ? h(".columns", told, scores(headline, run.leaders)) : told),
  );
}

function results({ id, out, host, has_report, overwritten }) {
  const folder = [h("code", out), host ? ` on ${host}` : ", where it ran"];
  return [
    overwritten
      ? h("p.notice.warn", "A later run has overwritten its folder, ", folder, ".")
      : h("p.note", has_report ? "Its files are in " : "Its report is in ", folder, "."),
    has_report && h(".row", h("a.button.secondary", { href: link(`jobs/${id}`) }, "Open the report")),
  ];
}

function scores({ metric, scores, winner, measured, higher_is_better }, leaders) {
  const best = leaders.length ? leaders : [winner];
  const row = ([name, score], index) =>
    h(
      "li",
      h("span", name, index > 0 && h("span.note", " (baseline)")),
      h(best.includes(name) ? "strong.best" : "span", figure(score)),
    );
  return h(
    "div",
    h("h3", `${metric}: ${higher_is_better ? "higher" : "lower"} is better`),
    h("ol.ranking", Object.entries(scores).map(row)),
    h("p.note", `${sentence(measured)}.`, best.length > 1 && " Those in green tie."),
  );
}
