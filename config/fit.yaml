# Fits a power law to the penguins, and designs the cheapest can that holds a litre.
seed: 1
output: ../out/fit.h5
stages:
  mass:
    task: evolve
    objective:
      fit: scale * (flipper_length_mm / 200)^power
      target: body_mass_g
      data: {path: ../inputs/penguins.csv, columns: [flipper_length_mm, body_mass_g], missing: mean}
    bounds: {scale: [100, 100000], power: [0, 5]}
    log_scale: [scale]
  can:
    task: evolve
    objective: {expression: 2 * pi * radius * (radius + height)}
    bounds: {radius: [1, 20], height: [1, 50]}
    constraints: [1000 - pi * radius^2 * height]
