rule preprocess:
    """Find the area to search, the scan or the brain, and enhance the greys in it."""
    input:
        pipeline.inputs,
    output:
        STAGES / "preprocess/{key}-{shard}.shard",
    log:
        LOGS / "preprocess/{key}-{shard}.log",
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
