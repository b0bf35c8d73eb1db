// Which page an address names.

import { link } from "../address.js";
import { h } from "../dom.js";
import { empty, heading } from "../views/parts.js";
import { alertsPage } from "./alerts.js";
import { deadLettersPage } from "./dead-letters.js";
import { jobsPage } from "./jobs.js";
import { overviewPage } from "./overview.js";
import { pipelinePage } from "./pipeline.js";

const PAGES = new Map([
  ["", ["Overview", "What this node is learning, and how well.", overviewPage]],
  ["alerts", ["Alerts", "What has changed in the streams, newest first.", alertsPage]],
  ["dead-letters", ["Dead letters", "Records that were set aside instead of learned, newest first.", deadLettersPage]],
  ["jobs", ["Jobs", "Runs of batch methods, newest first.", jobsPage]],
]);

/** Return `{title, content}`. */
export function pageAt(path, visit) {
  if (PAGES.has(path)) {
    const [title, note, page] = PAGES.get(path);
    return { title, content: [heading(title, note), page(visit)] };
  }
  const [section, name, tab = ""] = path.split("/");
  const known = section === "pipelines" && visit.node.pipelines.some((status) => status.name === name);
  const missing = empty("There is no such page on this node", h("a", { href: link("") }, "Go to the overview"));
  return (known && pipelinePage(visit, name, tab)) || { title: "Not found", content: [heading("Not found"), missing] };
}
