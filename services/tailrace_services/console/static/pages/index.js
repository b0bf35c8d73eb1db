// Which page an address names.

import { link } from "../address.js";
import { h } from "../dom.js";
import { empty, heading } from "../views/parts.js";
import { alertsPage } from "./alerts.js";
import { deadLettersPage } from "./dead-letters.js";
import { jobsPage, reportPage } from "./jobs.js";
import { overviewPage } from "./overview.js";
import { pipelinePage } from "./pipeline.js";

const PAGES = new Map([
  ["", ["Overview", "What this node is learning, and how well.", overviewPage]],
  ["alerts", ["Alerts", "What has changed in the streams, newest first.", alertsPage]],
  ["dead-letters", ["Dead letters", "Records that were set aside instead of learned.", deadLettersPage]],
  ["jobs", ["Jobs", "Runs of batch methods, newest first.", jobsPage]],
]);

/** Return `{title, content}`. */
export function pageAt(path, visit) {
  if (PAGES.has(path)) {
    const [title, note, page] = PAGES.get(path);
    return { title, content: [heading(title, note), page(visit)] };
  }
  const [section, name, tab = ""] = path.split("/");
  if (section === "jobs") return { title: "Report", content: reportPage(name) };
  const known = section === "pipelines" && visit.status(name);
  const what = section === "pipelines" && !known ? `This node has no pipeline called ${name}` : "There is no such page";
  const missing = empty(what, h("a", { href: link("") }, "Go to the overview"));
  return (known && pipelinePage(visit, name, tab)) || { title: "Not found", content: [heading("Not found"), missing] };
}
