# Groups 344 penguins by their bodies alone; the three clusters mostly follow the three species.
seed: 1
output: ../out/penguins.h5
stages:
  clusters:
    task: kmeans
    data:
      path: ../inputs/penguins.csv
      columns: [bill_length_mm, bill_depth_mm, flipper_length_mm, body_mass_g]
      missing: mean
      scale: standard
    k: 3
    restarts: 10
