# Three stages that feed each other, on data that each rank makes for itself.
seed: 1
output: ../out/blobs.h5
checkpoint: {every: 1m}
stages:
  fine:
    task: kmeans
    data: {generate: blobs, shape: [200000, 32], centers: 20}
    k: 400
    max_iterations: 30
  coarse:
    task: kmeans
    data: {from: fine/centroids}
    weights: {from: fine/sizes}
    k: 20
    restarts: 5
  labelled:
    task: kmeans
    data: {generate: blobs, shape: [200000, 32], centers: 20}
    model: {stage: coarse}
