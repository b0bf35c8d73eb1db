// Runs of `tailrace job`, each with its figure beside its baselines'.

import { get } from "../api.js";
import { h } from "../dom.js";
import { figure, sentence } from "../format.js";
import { badge, card, empty } from "../views/parts.js";
import { timeAgo } from "./alerts.js";

const TONES = { started: "info", finished: "good", failed: "bad", stopped: "warn" };

export function jobsPage(visit) {
  return visit.live(async () => {
    const { jobs } = await get("jobs");
    const advice = ["Run ", h("code", "tailrace job"), " with this node's settings file to see what there is."];
    return jobs.length ? jobs.map(runCard) : h(".card", empty("No job has run yet", advice));
  }, 3);
}

function runCard({ job, input, out, status, time, seconds, summary, headline }) {
  const note = [input, " · started ", timeAgo(time), seconds != null && ` · took ${figure(seconds)} s`];
  const results = status === "finished" && h("p.note", "Its report is in ", h("code", out), ", where it ran.");
  return card(
    { title: job, note, aside: badge(sentence(status), TONES[status]) },
    summary &&
      h(headline ? ".columns" : "div", h(".stack", h("p.lines", summary), results), headline && scores(headline)),
  );
}

function scores({ metric, scores, winner, measured, higher_is_better }) {
  const row = ([name, score]) => h("li", h("span", name), h(name === winner ? "strong.best" : "span", figure(score)));
  return h(
    "div",
    h("h3", `${metric}: ${higher_is_better ? "higher" : "lower"} is better`),
    h("ol.ranking", Object.entries(scores).map(row)),
    h("p.note", sentence(measured)),
  );
}
