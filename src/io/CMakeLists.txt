if(TARGET Arrow)
  set(columnar columnar/arrow_columns.cpp columnar/arrow_file.cpp columnar/columnar_file.cpp
               columnar/columnar_writer.cpp columnar/footer_outline.cpp columnar/schema_metadata.cpp)
else()
  set(columnar columnar/without_arrow.cpp)
endif()

quinkit_layer(io
  SOURCES byte_file.cpp file_stamp.cpp hdf5.cpp lines.cpp pending_file.cpp scratch.cpp take_turns.cpp ${columnar}
          corpus/budget.cpp corpus/corpus.cpp corpus/corpus_reader.cpp corpus/segment.cpp
          events/csv_log.cpp events/timestamp.cpp events/xes.cpp
          formats/array_file.cpp formats/compressed_matrix.cpp formats/h5ad.cpp formats/hdf5_dataset.cpp
          formats/hdf5_input.cpp formats/idx.cpp formats/lzf_filter.cpp formats/matrix_market.cpp formats/npy.cpp
          formats/npz.cpp formats/vecs.cpp
          page/axis.cpp page/figures.cpp page/findings.cpp page/markup.cpp page/page.cpp
          rewrite/convert_rows.cpp rewrite/copy_rows.cpp rewrite/row_changes.cpp rewrite/row_schema.cpp
          rewrite/source_rows.cpp rewrite/value.cpp
          source/array_shards.cpp source/array_source.cpp source/categories.cpp source/code_dependencies.cpp
          source/columnar_shards.cpp
          source/columnar_source.cpp source/columns.cpp source/dense.cpp source/direct_read.cpp source/documents.cpp
          source/encoding.cpp source/file_formats.cpp source/generate.cpp source/hive_partition.cpp source/join.cpp
          source/json_source.cpp source/labels.cpp source/origin.cpp source/patterns.cpp source/pivot.cpp source/plain_rows.cpp
          source/prepare.cpp source/reading.cpp source/row_sink.cpp source/source.cpp source/source_keys.cpp
          source/sparse.cpp source/sparse_readers.cpp source/stage_inputs.cpp source/table_outline.cpp
          source/table_source.cpp source/terms.cpp
          sparse/item_separator.cpp sparse/items.cpp sparse/json_lines.cpp sparse/libsvm.cpp sparse/matrix_rows.cpp
          sparse/python_json.cpp sparse/weighting.cpp
          store/copy_group.cpp store/export.cpp store/run_file.cpp store/run_file_writer.cpp
          store/stage_record.cpp store/stored_array.cpp
          stream/byte_stream.cpp stream/converter.cpp stream/output_file.cpp stream/zip_archive.cpp
          table/arff.cpp table/cell.cpp table/chunks.cpp table/decimal_survey.cpp table/dialect.cpp table/header.cpp
          table/layout.cpp table/numbered_header.cpp table/record.cpp
  PUBLIC quinkit_config HDF5::HDF5
  PRIVATE $<TARGET_NAME_IF_EXISTS:Arrow> EXPAT::EXPAT FastFloat hwy::hwy_contrib Iconv::Iconv libzip simdjson::simdjson
          utf8proc xxHash ZLIB::ZLIB zstd)
