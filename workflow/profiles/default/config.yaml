# The default scheduler stalls at 10,000 jobs.
scheduler: greedy
scheduler-subsample: 100
# Keys in the files' names decide what reruns, so neither code nor settings are tracked a second time.
rerun-triggers: [mtime]
# fuzzyseg holds a lock of its own, which a killed run does not leave behind.
nolock: true
# A file appears only when it is whole, so what a killed run left behind is sound.
ignore-incomplete: true
show-failed-logs: true
# On a cluster, so many points of a large sweep share a submission.
group-components: [points=16, trained-points=16, twigs=4, trained-twigs=4]
