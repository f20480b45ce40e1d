# finished.h5 is this config's result, and run.h5.checkpoint its checkpoint after --max-steps 4.
store_samples: true
stages:
  first: {task: kmeans, data: {path: rows.csv, key: name, scale: standard}, k: 3, max_iterations: 1}
  second:
    task: bandit
    contexts: {path: rows.csv, key: name}
    labels: {from: first/labels}
    batch: 5
