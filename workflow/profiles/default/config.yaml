# The default scheduler stalls at 10,000 jobs, and the default rate limit slows even local runs.
scheduler: greedy
scheduler-subsample: 100
max-jobs-per-timespan: 10000/1s
# Keys in the files' names decide what reruns, so neither code nor settings are tracked a second time.
rerun-triggers: [mtime]
drop-metadata: true
# fuzzyseg holds a lock of its own, which a killed run does not leave behind.
nolock: true
# A file appears only when it is whole, so what a killed run left behind is sound.
ignore-incomplete: true
show-failed-logs: true
