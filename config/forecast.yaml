# Tunes a Gaussian process of a trend and seasons on monthly visits, and writes its forecast for the next two years.
output: ../out/forecast.h5
stages:
  tune:
    task: evolve
    objective:
      result: log_likelihood
      stage:
        task: determinant
        matrix:
          data: {path: ../inputs/visits.csv, columns: [year]}
          kernel:
            sum:
              - {kernel: rbf, variance: 1.0e5}
              - {kernel: periodic, period: 1, variance: 1.0e4}
        targets: {path: ../inputs/visits.csv, columns: [visits]}
        center: true
        queries: ../inputs/next-years.csv
    maximize: true
    bounds:
      matrix.kernel.sum.0.length_scale: [1, 100]
      matrix.kernel.sum.1.length_scale: [0.1, 10]
      matrix.noise: [1, 1.0e4]
    log_scale: [matrix.kernel.sum.0.length_scale, matrix.kernel.sum.1.length_scale, matrix.noise]
    evaluations: 300
  forecast:
    task: write
    rows: tune/queries
    add: {visits: tune/tuned/mean, std: tune/tuned/std}
    to: ../out/forecast.csv
