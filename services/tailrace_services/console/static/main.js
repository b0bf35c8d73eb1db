// Starts the console, keeps the pipelines' statuses fresh, and shows the page that the address names.

import { here } from "./address.js";
import { about, apiKey, get } from "./api.js";
import { loadKinds } from "./kinds.js";
import { pageAt } from "./pages/index.js";
import { signIn } from "./pages/sign-in.js";
import { Shell } from "./shell.js";
import { restoreTheme } from "./theme.js";
import { problem } from "./views/parts.js";
import { Visit } from "./visit.js";

const POLL_MS = 2000;
const PATIENCE_SECONDS = 4;
const node = { pipelines: [], trouble: null };
let shell, visit;

async function readStatuses() {
  try {
    const { pipelines } = await get("pipelines", {}, PATIENCE_SECONDS);
    // The node has been started with other settings, for which the pages were not made.
    if (shell && roll(pipelines) !== roll(node.pipelines)) return location.reload();
    node.pipelines = pipelines;
    node.trouble = null;
    node.heard = new Date();
  } catch (error) {
    node.pipelines = node.pipelines.map((status) => ({ ...status, stale: true }));
    node.trouble = error;
  }
}

const roll = (pipelines) => JSON.stringify(pipelines.map(({ name, kind, by }) => [name, kind, by]));

async function poll() {
  if (!document.hidden) await readStatuses();
  // The key was withdrawn. Starting again asks for another.
  if (node.trouble?.status === 401) return location.reload();
  shell.update();
  setTimeout(poll, POLL_MS);
}

function route() {
  if (visit?.continues()) return visit.refresh();
  const arriving = !visit;
  if (visit) visit.ended = true;
  visit = new Visit(node);
  shell.show(pageAt(here().path, visit), !arriving);
}

async function start() {
  restoreTheme();
  node.about = await about();
  if (!node.about.keys || apiKey.get()) await readStatuses();
  if (node.about.keys && (!apiKey.get() || node.trouble?.status === 401)) {
    await signIn(readStatuses, node);
  }
  if (node.trouble) throw node.trouble;
  await loadKinds(node);
  shell = new Shell(node);
  addEventListener("hashchange", route);
  route();
  setTimeout(poll, POLL_MS);
}

start().catch((error) => document.body.replaceChildren(problem(error)));
