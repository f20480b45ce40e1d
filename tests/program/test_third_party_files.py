"""Files with the conventions of Spark, pandas, Polars and anndata. pyarrow and h5py read the outputs back."""

import datetime
import json
import uuid

import h5py
import numpy as np
import pytest
from driving import has_arrow

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
pytestmark = pytest.mark.skipif(not has_arrow(), reason="this build lacks Arrow")

TEXTS = ["red green blue", "red green blue", "one two three", "north south east"]
KEPT_ROWS = [0, 2, 3]


def save_parquet(quinkit, name, table, **options):
    path = quinkit.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(table), path, **options)
    return name


def write_distinct_rows(quinkit, data, to="out.parquet", ranks=1, **keys):
    write = {"task": "write", "rows": "d", "where": "d/keep", "to": to, **keys}
    quinkit.configure({"d": {"task": "lsh", "data": data, "threshold": 1}, "s": write})
    quinkit.run("--fresh", ranks=ranks)
    return quinkit.folder / to


def test_int96_timestamps_outside_the_nanosecond_range_are_kept(quinkit):
    times = [datetime.datetime(year, 12, 31, 8, 30) for year in (9999, 2000, 1, 1500)]
    name = save_parquet(quinkit, "in.parquet", {"text": TEXTS, "time": times}, use_deprecated_int96_timestamps=True)
    output = pq.ParquetFile(write_distinct_rows(quinkit, name), coerce_int96_timestamp_unit="us")
    assert output.schema.column(1).physical_type == "INT96"
    assert output.read()["time"].to_pylist() == [times[row] for row in KEPT_ROWS]


def test_logical_types_are_kept(quinkit):
    table = {
        "text": TEXTS,
        "id": pa.array([uuid.UUID(int=row).bytes for row in range(4)], pa.uuid()),
        "payload": pa.array(["{}"] * 4, pa.json_()),
    }
    output = pq.ParquetFile(
        write_distinct_rows(quinkit, save_parquet(quinkit, "in.parquet", table, store_schema=False))
    )
    assert [output.schema.column(index).logical_type.type for index in (1, 2)] == ["UUID", "JSON"]


def test_spark_metadata_does_not_hide_an_added_column(quinkit):
    key = b"org.apache.spark.sql.parquet.row.metadata"
    schema = {"type": "struct", "fields": [{"name": "text", "type": "string", "nullable": True, "metadata": {}}]}
    table = pa.table({"text": TEXTS}).replace_schema_metadata({key: json.dumps(schema), "owner": "lab"})
    output = write_distinct_rows(quinkit, save_parquet(quinkit, "in.parquet", table), add={"group": "d/groups"})
    metadata = pq.read_metadata(output).metadata
    assert key not in metadata and metadata[b"owner"] == b"lab"


def test_pandas_range_index_becomes_a_column_of_the_filtered_rows(quinkit):
    index = {"kind": "range", "name": "serial", "start": 100, "stop": 120, "step": 5}
    column = {"name": "text", "field_name": "text", "pandas_type": "unicode", "numpy_type": "object", "metadata": None}
    description = {"index_columns": [index], "column_indexes": [], "columns": [column]}
    table = pa.table({"text": TEXTS}).replace_schema_metadata({"pandas": json.dumps(description)})
    output = pq.read_table(write_distinct_rows(quinkit, save_parquet(quinkit, "in.parquet", table)))
    assert output["serial"].to_pylist() == [100, 110, 115]
    assert output.schema.pandas_metadata["index_columns"] == ["serial"]


@pytest.mark.parametrize(("path", "to"), [("table", "out.parquet"), ("table/**/*.parquet", "out/")])
def test_hive_dataset_keeps_its_partition_keys(quinkit, path, to):
    save_parquet(quinkit, "table/site=a/part-0.parquet", {"text": TEXTS[:2]})
    save_parquet(quinkit, "table/site=b%2Fc/part-0.parquet", {"text": TEXTS[2:]})
    save_parquet(quinkit, "table/_temporary/0/part-1.parquet", {"text": ["uncommitted task output"]})
    quinkit.save("table/_SUCCESS", "")
    output = pq.read_table(write_distinct_rows(quinkit, path, to, ranks=3))
    assert output.to_pydict() == {"text": [TEXTS[row] for row in KEPT_ROWS], "site": ["a", "b/c", "b/c"]}


def test_shards_of_compatible_types_become_one_file(quinkit):
    first = {"count": pa.array([1, 2], pa.int32()), "note": [None, None], "tag": pa.array("xy").dictionary_encode()}
    second = {"count": [2**40, 4], "note": ["a", "b"], "tag": pa.array("zx").dictionary_encode()}
    save_parquet(quinkit, "in0.parquet", {"text": TEXTS[:2], **first})
    save_parquet(quinkit, "in1.parquet", {"text": TEXTS[2:], **second})
    output = pq.read_table(write_distinct_rows(quinkit, "in*.parquet", ranks=2)).drop_columns("text")
    assert output.to_pydict() == {"count": [1, 2**40, 4], "note": [None, "a", "b"], "tag": ["x", "z", "x"]}


def test_filtered_string_views_do_not_keep_the_dropped_bytes(quinkit, rng):
    texts = [rng.bytes(50).hex() for _ in range(20)] * 500
    table = pa.table({"text": pa.array(texts, pa.string_view())})
    with pa.ipc.new_stream(str(quinkit.folder / "in.arrows"), table.schema) as stream:
        stream.write_table(table)
    output = write_distinct_rows(quinkit, "in.arrows", "out/") / "in.arrows"
    assert pa.ipc.open_stream(str(output)).read_all()["text"].to_pylist() == texts[:20]
    assert output.stat().st_size < 10_000


def test_conversion_keeps_the_spelling_of_identifiers(quinkit):
    rows = ["250.10,9007199254740993,1.0,end ", "250.1,0.5,2.0,x"]
    data = {"path": quinkit.save("in.csv", "\n".join(["code,id,x,note", *rows])), "key": "code", "columns": ["x"]}
    quinkit.configure({"c": {"data": data, "k": 1}, "s": {"task": "write", "rows": "c", "to": "out.parquet"}})
    quinkit.run()
    expected = {"code": ["250.10", "250.1"], "id": ["9007199254740993", "0.5"], "x": [1, 2], "note": ["end ", "x"]}
    assert pq.read_table(quinkit.folder / "out.parquet").to_pydict() == expected


def test_keeper_is_written_as_a_key(quinkit):
    data = {"path": save_parquet(quinkit, "in.parquet", {"text": TEXTS, "url": list("pqrs")}), "key": "url"}
    output = write_distinct_rows(quinkit, data, invert=True, add={"original": "d/keeper"})
    assert pq.read_table(output).select(["url", "original"]).to_pylist() == [{"url": "q", "original": "p"}]


def test_document_above_the_limit_is_refused(quinkit):
    name = save_parquet(quinkit, "in.parquet", {"text": ["x" * (2**26 + 1)]}, write_statistics=False)
    quinkit.refuses("in.parquet", "at most 64 MiB", task="lsh", data=name, threshold=0.9)


@pytest.mark.parametrize("dataset", ["X", "obsm/scores"])
def test_h5ad_with_lzf_a_categorical_index_and_a_data_frame(quinkit, dataset):
    values = np.arange(600.0).reshape(300, 2) % 7
    with h5py.File(quinkit.folder / "cells.h5ad", "w") as file:
        file.create_dataset("X", data=values, compression="lzf", chunks=(100, 2))
        file["obs/cell/codes"] = np.arange(300, dtype=np.int16)[::-1]
        file["obs/cell/categories"] = [f"c{index}" for index in range(300)]
        file["obs"].attrs["_index"] = "cell"
        file["obsm/scores/u"], file["obsm/scores/v"] = values.T
        file["obsm/scores"].attrs["column-order"] = ["u", "v"]
    result = quinkit.reads({"path": "cells.h5ad", "dataset": dataset}, values, ranks=2)
    assert result["keys"].tolist() == [f"c{index}".encode() for index in reversed(range(300))]
