// An element that holds a Plotly chart, and keeps it in step with its size and the theme.

import { h } from "./dom.js";

const PALETTE = ["accent", "amber", "violet", "text", "muted", "line", "surface"];
let plotlyLoading;

/** Plotly reads a subset of HTML in every label. Pass all text that came from events or settings through this. */
export const literal = (text) => String(text).replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);

/** `plot(colours)` returns `{data, layout}`, and is called again when the theme changes. */
export function chart(description, plot, size = "medium") {
  return Object.assign(h(`tailrace-chart.${size}`, { role: "img", "aria-label": description }), { plot });
}

export function axis(colours, more) {
  const look = { gridcolor: colours.line, linecolor: colours.line, zeroline: false, ticklabelstandoff: 6 };
  return { ...look, automargin: true, fixedrange: true, ...more };
}

/** It is large, so it is fetched only for a page that has a chart. */
function loadPlotly() {
  plotlyLoading ??= new Promise((resolve, reject) => {
    if (window.Plotly) return resolve();
    const script = h("script", { src: "console/plotly.min.js" });
    script.onload = resolve;
    script.onerror = () => {
      plotlyLoading = undefined;
      reject(new Error("Plotly could not be loaded"));
    };
    document.head.append(script);
  });
  return plotlyLoading;
}

function themeColours() {
  const probe = document.body.appendChild(h("span"));
  const resolve = (name) => {
    probe.style.color = `var(--${name})`;
    return [name, getComputedStyle(probe).color];
  };
  const colours = Object.fromEntries(PALETTE.map(resolve));
  probe.remove();
  return colours;
}

function commonLayout(colours, element) {
  const family = getComputedStyle(element).fontFamily;
  return {
    width: element.clientWidth,
    height: element.clientHeight,
    margin: { l: 8, r: 12, t: 8, b: 8 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { family, size: 12, color: colours.muted },
    hovermode: "x unified",
    hoverlabel: { bgcolor: colours.surface, bordercolor: colours.line, font: { family, color: colours.text } },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
    uirevision: element.ariaLabel,
  };
}

class Chart extends HTMLElement {
  #canvas = h("div");
  #draw = async () => {
    await loadPlotly();
    if (!this.isConnected || !this.clientWidth) return;
    const colours = themeColours();
    const { data, layout } = this.plot(colours);
    const config = { displayModeBar: false, showTips: false };
    await Plotly.react(this.#canvas, data, { ...commonLayout(colours, this), ...layout }, config);
  };
  #sizes = new ResizeObserver(this.#draw);
  #darkness = matchMedia("(prefers-color-scheme: dark)");

  connectedCallback() {
    this.append(this.#canvas);
    this.#sizes.observe(this);
    this.#darkness.addEventListener("change", this.#draw);
    addEventListener("themechange", this.#draw);
  }

  disconnectedCallback() {
    this.#sizes.disconnect();
    this.#darkness.removeEventListener("change", this.#draw);
    removeEventListener("themechange", this.#draw);
    window.Plotly?.purge(this.#canvas);
  }

  /** Called by `morph` with the chart that is to be shown in this one's place. */
  takeOver(next) {
    this.plot = next.plot;
    this.#draw();
  }
}

customElements.define("tailrace-chart", Chart);
