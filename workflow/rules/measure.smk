rule link:
    """Join the findings of a volume's slices into lesions."""
    input:
        pipeline.inputs,
    output:
        STAGES / "link/{key}-{shard}.shard",
    log:
        LOGS / "link/{key}-{shard}.log",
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


rule measure:
    """Number and measure the lesions."""
    input:
        pipeline.inputs,
    output:
        STAGES / "measure/{key}-{shard}.shard",
    log:
        LOGS / "measure/{key}-{shard}.log",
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
