rule predictions:
    """Take in another tool's masks, to be scored like a method's."""
    input:
        pipeline.inputs,
    output:
        STAGES / "predictions/{key}-{shard}.shard",
    log:
        LOGS / "predictions/{key}-{shard}.log",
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
        job="fuzzyseg.runner.jobs.predictions",
    shell:
        "{params.python} -m {params.job} {output:q} >{log:q} 2>&1"


rule score:
    """Compare one method's masks with the references: a table row for each case."""
    input:
        pipeline.inputs,
    output:
        STAGES / "score/{key}-{shard}.shard",
    log:
        LOGS / "score/{key}-{shard}.log",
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
        job="fuzzyseg.runner.jobs.score",
    shell:
        "{params.python} -m {params.job} {output:q} >{log:q} 2>&1"
