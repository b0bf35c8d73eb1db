// What each pipeline's kind says of itself, and the page that it may bring.

import { pipelineLink } from "./address.js";

const kinds = new Map();

/** A page that does not load leaves its `failure`, and the rest of the console works. */
export async function loadKinds({ about, pipelines }) {
  const load = async ({ name, kind }) => {
    const described = about.kinds[kind];
    const loaded = described.page && (await import(`./${described.page}`).catch((failure) => ({ failure })));
    kinds.set(name, { ...described, ...loaded, page: loaded?.page });
  };
  await Promise.all(pipelines.map(load));
}

export const kindOf = (pipeline) => kinds.get(pipeline);

/** Where an alert can be looked into. */
export function alertLink(alert) {
  const params = kindOf(alert.pipeline)?.alertParams?.(alert);
  return params ? pipelineLink(alert.pipeline, "try", { by: alert.by, ...params }) : pipelineLink(alert.pipeline);
}
