# finished.h5 is this config's result, and run.h5.checkpoint its checkpoint after --max-steps 3.
stages:
  first: {task: lsh, data: rows.jsonl, tables: 4, hashes: 2, neighbors: 2, save_index: true}
  second: {task: lsh, data: rows.jsonl, tables: 4, hashes: 2, threshold: 0.6}
