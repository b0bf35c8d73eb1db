// One stay on a page, and the parts of that page that keep themselves up to date.

import { here, withParams } from "./address.js";
import { h, morph } from "./dom.js";
import { loading, problem } from "./views/parts.js";

/** Another page, or another value of `by` and so another model, is another visit. */
const place = () => JSON.stringify([here().path, here().params.by]);

export class Visit {
  ended = false;
  /** Whether regions hold answers to the parameters, which must go the moment that those change. */
  answering = false;
  /** Gives the parameters that still make sense for another value of `by`. A kind's page may replace it. */
  portable = () => ({});
  #listeners = [];
  #place = place();
  #defaults = {};

  /** `node.pipelines` always holds the latest statuses. */
  constructor(node) {
    this.node = node;
  }

  get params() {
    return here().params;
  }

  /** Fill in the parameters that the address leaves out, so that the page holds still and can be linked to. */
  assume(defaults) {
    if (this.ended || !this.continues()) return;
    history.replaceState(null, "", withParams({ ...defaults, ...this.params }));
    this.#place = place();
    this.#defaults = { ...this.#defaults, ...defaults };
  }

  continues() {
    return this.#place === place();
  }

  status(name) {
    return this.node.pipelines.find((status) => status.name === name);
  }

  /** Call `listener` now, and whenever the address's parameters change. */
  follow(listener) {
    this.#listeners.push(listener);
    listener(this.params);
  }

  refresh() {
    this.assume(this.#defaults);
    for (const listener of this.#listeners) listener(this.params);
  }

  /** An element that shows what `render(params)` resolves to, again every `seconds` while the tab is in view. */
  live(render, seconds = 2) {
    const region = h(".region", { "aria-busy": "true" }, loading());
    let timer;
    let latest = 0;
    let shownFor = {};
    const update = async () => {
      clearTimeout(timer);
      if (this.ended) return;
      const turn = ++latest;
      const { params } = this;
      const outdated = Object.entries(shownFor).some(([name, value]) => params[name] !== value);
      if (!document.hidden || region.ariaBusy || outdated) {
        const used = {};
        const draw = () => {
          const drawing = render(watched(params, used));
          if (this.answering && outdated && drawing instanceof Promise) vacate(region);
          return drawing;
        };
        const content = await attempt(draw, !outdated && !region.ariaBusy);
        if (turn !== latest || this.ended) return;
        if (content !== undefined) {
          morph(region, content);
          shownFor = used;
        }
        region.removeAttribute("aria-busy");
        region.style.minHeight = "";
      }
      timer = setTimeout(update, 1000 * seconds);
    };
    this.follow(update);
    return region;
  }
}

/** Notes in `used` each parameter that is read, since what is drawn from them belongs to those values alone. */
const watched = (params, used) => new Proxy(params, { get: (_, name) => (used[name] = params[name]) });

/** It keeps its height, so that the page holds still until the new answer comes. */
function vacate(region) {
  region.style.minHeight = `${region.offsetHeight}px`;
  region.ariaBusy = "true";
  region.replaceChildren(loading());
}

async function attempt(render, stillHolds) {
  try {
    return await render();
  } catch (error) {
    if (error.status === undefined) console.error(error);
    // While the node is away the shell says so, and the last figures are worth more than an error.
    return error.status === 0 && stillHolds ? undefined : problem(error);
  }
}
