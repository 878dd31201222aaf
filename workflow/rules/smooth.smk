rule smooth:
    """Smooth the borders in the stretched image."""
    input:
        pipeline.inputs,
    output:
        STAGES / "smooth/{key}-{shard}.shard",
    log:
        LOGS / "smooth/{key}-{shard}.log",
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
