// The tuner's path, in the report of `evaluate`.

import { tuningCard } from "../../views/tuning.js";

export const findingCards = ({ tuning }) => tuning?.tuned && tuningCard(tuning);
