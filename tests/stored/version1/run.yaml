# finished.h5 is this config's result, and run.h5.checkpoint its checkpoint after --max-steps 2.
seed: 3
stages:
  fine:
    task: kmeans
    data: {path: rows.csv, key: name, categorical: [kind], missing: mean, scale: standard}
    k: 8
    max_iterations: 1
  coarse:
    task: kmeans
    data: {from: fine/centroids}
    k: 3
    restarts: 2
