# docs/clusters.md says what a site changes here.
executor: slurm
jobs: 100
local-cores: 2
latency-wait: 60
# sacct needs an accounting database, which not every site has.
slurm-status-command: squeue

default-resources:
  mem_mb: 1000
  # slurm_account: my_account
  # slurm_partition: cpu

set-resources:
  train_class_on_gpu:
    slurm_partition: gpu
    gpu: 1

# The steps after training queue once, together.
groups:
  - score_classes=assess
  - certify_model=assess
  - write_report=assess
