// What surrounds every page: the navigation, and whether the node answers.

import { here, link, pipelineLink } from "./address.js";
import { apiKey } from "./api.js";
import { h, morph } from "./dom.js";
import { moment } from "./format.js";
import { switchTheme } from "./theme.js";
import { healthBadge, healthOf } from "./views/health.js";
import { icon } from "./views/icons.js";

const SECTIONS = [
  ["", "Overview", "overview"],
  ["alerts", "Alerts", "alert"],
  ["dead-letters", "Dead letters", "letter"],
  ["jobs", "Jobs", "job"],
];

export const brand = () => [h("img", { src: "console/icon.svg", alt: "", width: 26, height: 26 }), "Tailrace"];

function signOut() {
  apiKey.forget();
  location.reload();
}

export class Shell {
  #nav = h("nav", { "aria-label": "Sections" });
  #banner = h(".banner", { role: "status" });
  #main = h("main", { tabindex: -1 });

  constructor(node) {
    this.node = node;
    const tools = h(
      ".tools",
      h("button.quiet", { onclick: switchTheme, "aria-label": "Switch between light and dark" }, icon("theme")),
      node.about.keys && h("button.quiet", { onclick: signOut }, "Forget key"),
      h("span.version", `v${node.about.version}`),
    );
    document.body.replaceChildren(
      h("button.skip", { onclick: () => this.#main.focus() }, "Skip to content"),
      h(
        ".shell",
        h("aside", h("a.brand", { href: link("") }, brand()), this.#nav, tools),
        h(".stage", this.#banner, this.#main),
      ),
    );
  }

  show({ title, content }, takeFocus) {
    document.title = `${title} · Tailrace`;
    this.#main.replaceChildren(h(".stack", content));
    this.update();
    if (takeFocus) this.#main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  update() {
    const { pipelines, trouble, heard } = this.node;
    const [section, name] = here().path.split("/");
    const entry = (href, current, ...content) => h("a", { href, "aria-current": current && "page" }, content);
    const pipelineEntry = (status) => {
      const { label, tone } = healthOf(status);
      const dot = h(`span.dot.${tone}`, { role: "img", "aria-label": label });
      const current = section === "pipelines" && name === status.name;
      return entry(pipelineLink(status.name), current, dot, h("span.clip", status.name), h("small", status.kind));
    };
    morph(
      this.#nav,
      SECTIONS.map(([path, label, sign]) => entry(link(path), section === path, icon(sign), label)),
      h("p.eyebrow", "Pipelines"),
      pipelines.map(pipelineEntry),
    );
    const warning = trouble && `${trouble.message} These figures are from ${moment(heard)}; trying again.`;
    morph(this.#banner, warning && h("p.notice.bad", warning));
    this.#main.classList.toggle("stale", Boolean(trouble));
    // A page keeps what it last showed, since it cannot be drawn again without the node.
    if (trouble) for (const old of this.#main.querySelectorAll(".health")) old.replaceWith(healthBadge({ stale: true }));
  }
}
