"""The kind `predict`: regression and classification, with labels that may come late."""

from tailrace.kinds.predict.kind import Predict

KIND = Predict
