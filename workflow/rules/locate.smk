rule locate:
    """Map where the lesion is, with a trained network."""
    input:
        pipeline.inputs,
    output:
        STAGES / "locate/{key}-{shard}.shard",
    log:
        LOGS / "locate/{key}-{shard}.log",
    priority: pipeline.priority
    retries: 2
    group:
        pipeline.group
    conda:
        "../envs/fuzzyseg.yaml"
    threads: pipeline.network_threads
    resources:
        mem_mb=pipeline.memory_mb,
        runtime=pipeline.minutes,
    params:
        python=pipeline.python,
        job="fuzzyseg.runner.jobs.run_stage",
        algorithm=pipeline.algorithm,
    shell:
        "{params.python} -m {params.job} {output:q} >{log:q} 2>&1"
