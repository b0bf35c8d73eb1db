// Everything that a page shows is in the address, as `#/path?name=value`, so any view can be linked to.

import { queryString } from "./api.js";

export function here() {
  const [path, ...query] = location.hash.slice(1).split("?");
  return {
    path: path.split("/").filter(Boolean).join("/"),
    params: Object.fromEntries(new URLSearchParams(query.join("?"))),
  };
}

export const link = (path, params) => `#/${path}${queryString(params)}`;
export const pipelineLink = (name, tab, params) => link(`pipelines/${name}${tab ? `/${tab}` : ""}`, params);

/** This page, with some parameters changed. Null removes one. */
export function withParams(changes) {
  const { path, params } = here();
  return link(path, { ...params, ...changes });
}

export function go(next) {
  if (next === location.hash) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = next;
}
