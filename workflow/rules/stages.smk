# A rule for each stage. A job is one stage with one set of settings (its key) on one shard of images.
for stage in SHARD_RULES:

    rule:
        name:
            stage
        input:
            unchanging(partial(dag.node_inputs, stage), when=dag.is_grounded),
        output:
            str(work.store(f"{stage}/{{key}}", "{shard}")),
        log:
            log_of(f"{stage}/{{key}}-{{shard}}"),
        priority: partial(dag.priority, stage)
        # A second try finds the case that crashed the first.
        retries: 2
        group:
            dag.group
        resources:
            mem_mb=dag.memory_mb,
            runtime=partial(dag.minutes, stage),
        shell:
            job("key", "shard")
