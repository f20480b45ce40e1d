"""Similarities and groups of sets, by brute force."""

import numpy as np


def shared_and_sizes(queries, sets):
    columns = {item: at for at, item in enumerate(set().union(*sets, *queries))}
    a, b = (np.zeros((len(some), len(columns)), np.float32) for some in (queries, sets))
    for matrix, some in ((a, queries), (b, sets)):
        for row, items in enumerate(some):
            matrix[row, [columns[item] for item in items]] = 1
    return (a @ b.T).astype(float), a.sum(1)[:, None], b.sum(1)


def jaccard(queries, sets):
    shared, of_queries, of_sets = shared_and_sizes(queries, sets)
    return shared / np.maximum(of_queries + of_sets - shared, 1)


def containment(queries, sets):
    shared, of_queries, _ = shared_and_sizes(queries, sets)
    return shared / np.maximum(of_queries, 1)


def groups_of(pairs, rows):
    groups = np.arange(rows)
    for a, b in pairs:
        groups[groups == max(groups[a], groups[b])] = min(groups[a], groups[b])
    return groups


def select_keepers(is_pair, order):
    """Direct linkage: each row's first kept neighbour in `order`, or the row itself, which is then kept."""
    keepers = np.empty(len(order), int)
    kept_rows = []
    for row in order:
        keepers[row] = next((kept for kept in kept_rows if is_pair[row, kept]), row)
        if keepers[row] == row:
            kept_rows.append(row)
    return keepers
