import gzip
import io

import h5py
import numpy as np
import pytest

VALUES = np.arange(24).reshape(4, 6) * 5


def npy(array, **options):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, **options)
    return stream.getvalue()


def vecs(array):
    return b"".join(np.int32(len(row)).tobytes() + row.tobytes() for row in array)


def idx(code, array):
    return bytes([0, 0, code, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()


def read_all(quinkit, sources, ranks):
    """With as many clusters as rows, the centroids in the order of the labels are the rows as they were read."""
    quinkit.configure({f"s{i}": {"data": source, "k": 4, "init": "random"} for i, source in enumerate(sources)})
    quinkit.run(ranks=ranks)
    results = [quinkit.results(f"s{i}") for i in range(len(sources))]
    return [result["centroids"][result["labels"]] for result in results]


@pytest.mark.parametrize("ranks", [1, 3])
def test_every_binary_layout_gives_the_values_in_its_precision(quinkit, ranks):
    narrow, wide = ["f2", ">f2", "f4", ">f4", "i1", "u1", ">i2", "u2"], ["f8", ">f8", "i4", "u4", ">i8", "u8", "g"]
    files = {f"{i}.npy": (npy(VALUES.astype(kind)), kind in narrow) for i, kind in enumerate(narrow + wide)}
    cube = np.asfortranarray(VALUES.reshape(4, 2, 3), "f4")
    files |= {
        "fortran.npy": (npy(cube), True),
        "fortran.npy.gz": (gzip.compress(npy(cube)), True),
        "version2.NPY": (npy(VALUES, version=(2, 0)), False),
        "x.fvecs": (vecs(VALUES.astype("f4")), True),
        "x.bvecs.gz": (gzip.compress(vecs(VALUES.astype("u1"))), True),
        "x.ivecs": (vecs(VALUES.astype("i4")), False),
        "x-idx3-ubyte.gz": (gzip.compress(idx(0x08, VALUES.astype("u1").reshape(4, 3, 2))), True),
        "x-idx2-ubyte": (idx(0x0E, VALUES.astype(">f8")), False),
        "x.tsv.gz": (gzip.compress("".join("\t".join(map(str, row)) + "\n" for row in VALUES).encode()), False),
    }
    read = read_all(quinkit, [quinkit.save(name, content) for name, (content, _) in files.items()], ranks)
    for (name, (_, is_narrow)), rows in zip(files.items(), read, strict=True):
        assert (rows.dtype, rows.tolist()) == (np.float32 if is_narrow else np.float64, VALUES.tolist()), name


def test_hdf5_datasets_columns_and_shards(quinkit):
    with h5py.File(quinkit.folder / "x.hdf5", "w") as file:
        file.create_dataset("group/train", data=VALUES.astype(">f2"), chunks=(3, 2), compression="gzip")
        file["test"] = VALUES
    for name, rows in {"part10.npy": VALUES[3:], "part2.npy": VALUES[:3].astype("f4"), "part3.npy": VALUES[:0]}.items():
        quinkit.save(name, rows)
    train, picked, sharded, listed = read_all(
        quinkit,
        [
            {"path": "x.hdf5", "dataset": "/group/train"},
            {"path": "x.hdf5", "dataset": "test", "columns": [-1, 0], "precision": "float32"},
            "part*.npy",
            ["part10.npy", "part2.npy"],
        ],
        ranks=2,
    )
    assert train.tolist() == sharded.tolist() == VALUES.tolist()
    assert (picked.dtype, picked.tolist()) == (np.float32, VALUES[:, [-1, 0]].tolist())
    assert listed.tolist() == VALUES[[3, 0, 1, 2]].tolist()
    trace = quinkit.results("s2")
    assert [name.split(b"/")[-1] for name in trace["source/files"]] == [b"part2.npy", b"part3.npy", b"part10.npy"]
    assert trace["source/offsets"].tolist() == [0, 3, 3, 4]
    quinkit.refuses("'dataset'", "'group/train'", data="x.hdf5", k=1)


@pytest.mark.parametrize("kind, mean, variance", [("normal", 0, 1), ("uniform", 0.5, 1 / 12)])
def test_generated_values_have_their_distribution(quinkit, kind, mean, variance):
    result = quinkit.cluster(2, data={"generate": kind, "shape": [100_000, 5]}, k=1)
    assert result["centroids"].dtype == np.float32
    np.testing.assert_allclose(result["centroids"], mean, atol=0.015)
    assert result["inertia"] / 500_000 == pytest.approx(variance, rel=0.01)


def test_damaged_files_are_named(quinkit, rng):
    whole = npy(rng.normal(size=(5000, 3)))
    packed = bytearray(gzip.compress(whole))
    packed[len(packed) // 2] ^= 1
    text = gzip.compress("".join(f"{value}\n" for value in rng.normal(size=50_000)).encode())
    uneven = vecs(np.ones((2, 2), "f4")) + np.int32(3).tobytes() + bytes(8)
    for name, content, phrase in [
        ("cut.npy", whole[:-1], "cut off"),
        ("cut.npy.gz", gzip.compress(whole)[:-4], "cut off"),
        ("flipped.npy.gz", bytes(packed), "damaged"),
        ("cut.csv.gz", text[:-1000], "cut off"),
        ("huge.npy", whole.replace(b"(5000, 3), }" + b" " * 20, b"(4000000000000, 4000000000000),}"), "too large"),
        ("words.npy", npy(np.array(["a", "b"])), "not plain numbers"),
        ("complex.npy", npy(np.ones(3, complex)), "complex"),
        ("half.npy", whole.replace(b"<f8", b"<c1"), "damaged"),
        ("cut.fvecs", vecs(np.ones((3, 2), "f4"))[:-2], "row 2"),
        ("uneven.fvecs", uneven, "row 2"),
        ("text.h5", b"1,2\n", "HDF5"),
        ("x.parquet", b"1,2\n", "'format'"),
    ]:
        quinkit.refuses(name, phrase, data=quinkit.save(name, content), k=1, ranks=2 if name.endswith(".gz") else 1)


def test_a_row_of_totals_is_pointed_out(quinkit):
    table = quinkit.save("x.csv", "name,x\nsum,1\nb,2\nTotal,3\n")
    quinkit.save("run.yaml", f"stages:\r  s:\r    task: kmeans\r    k: 1\r    data: {{path: {table}, drop: [name]}}\r")
    warnings = [line for line in quinkit.run(ranks=2).stderr.splitlines() if "totals" in line]
    assert len(warnings) == 1 and "line 4" in warnings[0]
