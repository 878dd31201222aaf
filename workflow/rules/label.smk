rule label:
    """Choose the lesion among the clusters or from the map, and make its mask."""
    input:
        pipeline.inputs,
    output:
        STAGES / "label/{key}-{shard}.shard",
    log:
        LOGS / "label/{key}-{shard}.log",
    priority: pipeline.priority
    retries: 2
    group:
        pipeline.group
    conda:
        "../envs/fuzzyseg.yaml"
    resources:
        mem_mb=pipeline.memory_mb,
        runtime=pipeline.minutes,
    params:
        python=pipeline.python,
        job="fuzzyseg.runner.jobs.run_stage",
        algorithm=pipeline.algorithm,
    shell:
        "{params.python} -m {params.job} {output:q} >{log:q} 2>&1"
