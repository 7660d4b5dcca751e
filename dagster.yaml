# Read by a bare `dagster dev` in this folder. The nullband commands write their own.
telemetry:
  enabled: false
nux:
  enabled: false
# An asset that is run alone would otherwise print each of its events on the terminal.
python_logs:
  python_log_level: INFO
# Whatever the user's own functions print may quote a document.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
# A run that was killed stays "started" for good, and would hold a place in a limited queue.
concurrency:
  runs:
    max_concurrent_runs: -1
