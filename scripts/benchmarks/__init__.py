"""The benchmarks of each task, and what they share."""
