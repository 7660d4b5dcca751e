# Read by a bare `dagster dev` in this folder. The nullband commands write their own.
telemetry:
  enabled: false
nux:
  enabled: false
# Whatever the user's own functions print may quote a document.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
# A run that was killed stays "started" for good, and would hold a place in a limited queue.
concurrency:
  runs:
    max_concurrent_runs: -1
