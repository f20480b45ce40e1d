# All five tasks on one table: the bills, flippers and body masses of 344 penguins of three species.
seed: 1
report: true
store_samples: true
stages:
  # Without being told the species, which groups do the bodies fall into?
  groups:
    task: kmeans
    data: &bodies
      path: ../inputs/penguins.csv
      columns: [bill_length_mm, bill_depth_mm, flipper_length_mm, body_mass_g]
      missing: mean
      scale: standard
    k: 3
    restarts: 10
    scores: true
    covariances: true

  # Which group is the most varied? A covariance's determinant measures the room that its group takes up.
  variety:
    task: determinant
    matrix: {from: groups/covariances}
    method: cholesky

  # Which penguins differ from the average one in the same way?
  lookalikes:
    task: lsh
    data: *bodies
    metric: cosine
    neighbors: 5

  # A keeper names each penguin's species as it walks by, and hears only whether that was right.
  keeper: &keeper
    task: bandit
    contexts: *bodies
    labels: {path: ../inputs/penguins.csv, columns: [species]}
    shuffle: true

  # How boldly should the keeper guess, to make the fewest mistakes on the way?
  boldness:
    task: evolve
    objective: {stage: *keeper, result: regret}
    bounds: {alpha: [0.01, 10], ridge: [0.01, 100]}
    log_scale: [alpha, ridge]

  # Penguins dislike scales. How well does a flipper tell the mass?
  mass:
    task: evolve
    objective:
      fit: grams * (flipper_length_mm / 200)^power
      target: body_mass_g
      data: {path: ../inputs/penguins.csv, columns: [flipper_length_mm, body_mass_g], missing: mean}
    bounds: {grams: [1000, 10000], power: [0, 5]}
    tolerance: 1e-9
