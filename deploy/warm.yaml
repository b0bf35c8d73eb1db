# The image is built with all that these pipelines need compiled. Other settings mostly use the same kernels.
pipelines:
  regression: {kind: predict, task: regression, target: y}
  classification: {kind: predict, task: classification, target: y}
  linear: {kind: predict, task: regression, target: y, model: linear}
  logistic: {kind: predict, task: classification, target: y, model: linear, tune: true}
  blend: {kind: recommend}
  repeats: {kind: recommend, repeats: true}
  isgd: {kind: recommend, model: isgd, tune: true}
  boosted: {kind: recommend, model: boosted-isgd}
  popular: {kind: recommend, model: popular}
  words: {kind: words}
  experts: {kind: experts}
