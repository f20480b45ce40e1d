stages:
  first: {task: bandit, contexts: {path: rows.csv, drop: [kind]}, labels: {path: rows.csv, columns: [kind]}}
  second: {task: bandit, contexts: rows.csv, labels: {path: rows.csv, columns: [kind]}, model: {stage: first}, shuffle: true}
