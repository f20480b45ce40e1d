seed: 1e2
checkpoint: {every: 1-2:30:00}
sweep: {stages.a.k: [2, 3], stages.b.bounds.alpha.1: [4]}
stages:
  a: &a {task: kmeans, data: {path: [x.csv], drop: ["1", -2]}, k: 3}
  c: {<<: *a, init: {from: a/centroids}}
  b: {task: evolve, bounds: {alpha: [0, 1]}, objective: {stage: {task: bandit, contexts: x.npy}, result: regret}}
