# How likely the penguins' body masses are under a Gaussian process on their bills and flippers.
output: ../out/gaussian-process.h5
stages:
  likelihood:
    task: determinant
    matrix:
      kernel: matern32
      data:
        path: ../inputs/penguins.csv
        columns: [bill_length_mm, bill_depth_mm, flipper_length_mm]
        missing: mean
        scale: standard
      length_scale: 3
      noise: 0.2
    targets: {path: ../inputs/penguins.csv, columns: [body_mass_g], missing: mean, scale: standard}
