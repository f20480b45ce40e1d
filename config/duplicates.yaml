# Finds the notices that were posted again with small edits. `keep` marks the first of each.
output: ../out/duplicates.h5
stages:
  copies:
    task: lsh
    data: {path: ../inputs/notices.jsonl, key: id, shingle: 5, shingle_unit: char, lowercase: true}
    threshold: 0.6
