// The models, their calibration or intervals, the features' importance and the tuner's path, in the report of `evaluate`.

import { card } from "../../views/parts.js";
import { tuningCard } from "../../views/tuning.js";
import { certaintyCard } from "./certainty.js";
import { IMPORTANCE, importanceList } from "./effects.js";
import { modelTable } from "./models.js";

export const findingCards = ({ models, tuning }) => [
  models && card({ title: "Models and baselines" }, modelTable(models)),
  models && certaintyCard(models),
  models && card(IMPORTANCE, importanceList(models.importance)),
  tuning?.tuned && tuningCard(tuning),
];
