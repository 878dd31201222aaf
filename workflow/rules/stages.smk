# A rule for each stage. A job is one stage with one set of settings (its key) on one shard of images.
for place, stage in enumerate(("load", *ALGORITHMS, "predictions", "score", "overlay", "pictures")):

    rule:
        name:
            stage
        input:
            unchanging(partial(dag.node_inputs, stage), when=dag.is_grounded),
        output:
            str(work.store(f"{stage}/{{key}}", "{shard}")),
        log:
            log_of(f"{stage}/{{key}}-{{shard}}"),
        # Finishing a shard before starting the next keeps its files in the system's cache.
        priority: place
        group:
            dag.group
        resources:
            mem_mb=dag.memory_mb,
            runtime=partial(dag.minutes, stage),
        shell:
            job("key", "shard")
