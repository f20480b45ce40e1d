quinkit_layer(run
  SOURCES case_results.cpp comparison.cpp driver.cpp lease.cpp old_records.cpp outline.cpp output_lock.cpp
          overwriting.cpp plan.cpp report.cpp results.cpp revisions.cpp run.cpp run_config.cpp run_files.cpp
          stage_cache.cpp stop_policy.cpp sweep.cpp sweep_figures.cpp
  PUBLIC quinkit_tasks
  PRIVATE xxHash)
