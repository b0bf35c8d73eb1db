// The words that changed most, in the report of `evaluate`.

import { card } from "../../views/parts.js";
import { changeList } from "./changes.js";

export const findingCards = ({ changes }) =>
  changes &&
  card({ title: `Changed most in ${changes.period}`, note: "The last period, by score." }, changeList(changes));
