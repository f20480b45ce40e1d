stages:
  first: {task: lsh, data: rows.svm, metric: cosine, tables: 4, hashes: 5, neighbors: 2, save_index: true}
  second: {task: lsh, data: rows.svm, tables: 4, hashes: 2, threshold: 0.6, save_index: true}
