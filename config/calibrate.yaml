# Calibrates a Python simulator, which needs NumPy. On a cluster, each task runs one copy of it:
#
#   sbatch --ntasks-per-node=8 slurm/cpu.sbatch config/calibrate.yaml
output: ../out/calibrate.h5
stages:
  rates:
    task: evolve
    objective: {python: "../inputs/predators.py:loss"}
    bounds: {birth: [0.1, 2], hunting: [0.001, 0.2], death: [0.1, 2], feeding: [0.001, 0.2]}
    log_scale: [birth, hunting, death, feeding]
    evaluations: 2000
