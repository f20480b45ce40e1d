# Which process-mining algorithm should handle each new event log? The logs are generated, and the scores come from
# running pm4py's miners on them; scripts/make_miner_example.py does both.
seed: 1
output: ../out/miners.h5
stages:
  known:
    task: log_features
    logs: ../inputs/miners/logs/*.csv.gz
  learned:
    task: bandit
    contexts: {from: known/features}
    rewards: {path: ../inputs/miners/scores.csv, key: log, action: miner, value: f_score}
    feedback: full
    folds: 10
    policy: forest
  new:
    task: log_features
    logs: ../inputs/miners/new/*.csv.gz
  advice:
    task: bandit
    contexts: {from: new/features}
    model: {stage: learned}
    top: 3
