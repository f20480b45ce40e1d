# The five nearest of 100,000 vectors for each of them, and then for new ones from the saved index.
seed: 1
output: ../out/neighbours.h5
stages:
  graph:
    task: lsh
    data: {generate: blobs, shape: [100000, 64], centers: 5000}
    metric: cosine
    neighbors: 5
    recall: 0.9
    save_index: true
  new:
    task: lsh
    index: {stage: graph}
    queries: {generate: blobs, shape: [1000, 64], centers: 5000}
    neighbors: 5
