// Whether a pipeline runs, and at what pace. verdict.js says whether it is any good.

import { badge } from "./parts.js";

const STATES = {
  ready: ["Running", "info"],
  compiling: ["Compiling", "warn"],
  restoring: ["Restoring", "warn"],
  stalled: ["Stalled", "bad"],
  halted: ["Halted", "bad"],
  idle: ["On another node", "neutral"],
};
const RATE_SECONDS = 10;

export function healthOf({ state, problem, stale }) {
  if (stale) return { label: "Unknown", tone: "neutral" };
  const [label, tone] = state === "ready" && problem ? ["Needs attention", "warn"] : STATES[state];
  return { label, tone };
}

export function healthBadge(status) {
  const { label, tone } = healthOf(status);
  return badge(label, `${tone}.dotted.health`);
}

/** Until every shard is restored, a status holds zeros, or figures of the past. */
export const isKnown = ({ shards }) => shards.every(({ sequence, state }) => sequence != null && state !== "restoring");

/** Events a second at each sample, averaged over the seconds before it. A reset leaves a gap. */
export function rates({ times, events }) {
  const seconds = times.map((time) => Date.parse(time) / 1000);
  let from = 0;
  return events.map((total, index) => {
    while (from < index - 1 && seconds[index] - seconds[from + 1] >= RATE_SECONDS) from++;
    const elapsed = seconds[index] - seconds[from];
    return elapsed > 0 && total >= events[from] ? (total - events[from]) / elapsed : null;
  });
}
