// Requests to the node. Addresses are relative, so that a proxy may serve it under a path.

const KEY = "tailrace.key";

export class ApiError extends Error {
  /** `status` is 0 if the node did not answer. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const apiKey = {
  get: () => sessionStorage.getItem(KEY),
  set: (key) => sessionStorage.setItem(KEY, key),
  forget: () => sessionStorage.removeItem(KEY),
};

/** Empty values are left out, and a list repeats its name. */
export function queryString(params = {}) {
  const pairs = Object.entries(params).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const query = String(new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")));
  return query && `?${query}`;
}

async function respond(address, { seconds = 35, ...options } = {}) {
  const headers = { "Content-Type": "application/json" };
  const key = apiKey.get();
  // A header holds bytes, and the node compares the key's UTF-8.
  if (key) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}`;
  let response, text;
  try {
    response = await fetch(address, { ...options, headers, signal: AbortSignal.timeout(1000 * seconds) });
    text = await response.text();
  } catch {
    throw new ApiError(0, "The node does not answer.");
  }
  if (response.ok) return text;
  throw new ApiError(response.status, parsed(text)?.detail ?? `The node answered with status ${response.status}.`);
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

async function request(address, options) {
  const answer = parsed(await respond(address, options));
  if (answer) return answer;
  throw new ApiError(502, "Something other than the node has answered.");
}

export const about = () => request("console/about.json");
export const get = (path, params, seconds) => request(`v1/${path}${queryString(params)}`, { seconds });
export const getText = (path) => respond(`v1/${path}`);
export const post = (path, params, body = {}) =>
  request(`v1/${path}${queryString(params)}`, { method: "POST", body: JSON.stringify(body) });

/** The routes of one pipeline, and with `by` of one of its models. */
export function modelApi(name, by) {
  return {
    get: (path, params) => get(`pipelines/${name}/${path}`, { ...params, by }),
    post: (path, body, params) => post(`pipelines/${name}/${path}`, { ...params, by }, body),
    delete: (path, params) =>
      request(`v1/pipelines/${name}/${path}${queryString({ ...params, by })}`, { method: "DELETE" }),
  };
}
