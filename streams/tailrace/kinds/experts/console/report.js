// The largest areas, in the report of `evaluate`.

import { card } from "../../views/parts.js";
import { areaGrid } from "./areas.js";

export const findingCards = ({ areas }) =>
  areas && card({ title: "Areas", note: "The largest on the top level." }, areaGrid(areas.areas));
