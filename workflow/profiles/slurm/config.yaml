# Copy this folder to change it for your site; docs/cluster.md says how.
executor: slurm
# The most submissions at a time.
jobs: 100
# The most cores of one submission: a shard's methods run side by side on them.
cores: 2
local-cores: 2
# Each retry doubles the memory and adds the first time limit again.
retries: 2
latency-wait: 60
slurm-keep-successful-logs: true
slurm-logdir: logs/slurm
