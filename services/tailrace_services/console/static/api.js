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

async function request(address, options = {}) {
  const headers = { "Content-Type": "application/json" };
  const key = apiKey.get();
  // A header holds bytes, and the node compares the key's UTF-8.
  if (key) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}`;
  let response;
  try {
    response = await fetch(address, { ...options, headers, signal: AbortSignal.timeout(35_000) });
  } catch {
    throw new ApiError(0, "The node does not answer.");
  }
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  throw new ApiError(response.status, answer?.detail ?? `The node answered with status ${response.status}.`);
}

export const about = () => request("console/about.json");
export const get = (path, params) => request(`v1/${path}${queryString(params)}`);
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
