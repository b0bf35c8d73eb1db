import { card } from "../../views/parts.js";

export const page = (visit, { api }) =>
  visit.live(() => api.post("experts", { plus: 0 }).then(({ total }) => card({ title: "Total" }, `It is ${total}.`)));
