# How many groups are there among the penguins? Twenty-one cases, and a page that compares them.
output: ../out/choose-k.h5
report: true
sweep:
  stages.clusters.k: [2, 3, 4, 5, 6, 8, 10]
  seed: [1, 2, 3]
stages:
  clusters:
    task: kmeans
    data:
      path: ../inputs/penguins.csv
      columns: [bill_length_mm, bill_depth_mm, flipper_length_mm, body_mass_g]
      missing: mean
      scale: standard
    scores: true
