// The stories that emerged and the words that changed most, in the report of `evaluate`.

import { card } from "../../views/parts.js";
import { changeList } from "./changes.js";
import { storyList } from "./evidence.js";

export const findingCards = ({ emerging, changes }) => [
  emerging && card({ title: "Emerging stories", note: "The twenty with the highest scores." }, storyList(emerging)),
  changes &&
    card({ title: `Changed most in ${changes.period}`, note: "The last period, by score." }, changeList(changes)),
];
