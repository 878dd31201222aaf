rule phantoms:
    """Draw a seeded cohort of synthetic images."""
    output:
        RESULTS / "data/phantoms/{dataset}/samples.csv",
    log:
        LOGS / "phantoms/{dataset}.log",
    localrule: True
    conda:
        "../envs/fuzzyseg.yaml"
    resources:
        mem_mb=2000,
    params:
        python=pipeline.python,
        job="fuzzyseg.runner.jobs.phantoms",
    shell:
        "{params.python} -m {params.job} {output:q} >{log:q} 2>&1"


rule download:
    """Fetch a public set. It runs locally, as compute nodes often have no network."""
    output:
        RESULTS / "data/download/{dataset}/samples.csv",
    log:
        LOGS / "download/{dataset}.log",
    localrule: True
    conda:
        "../envs/fuzzyseg.yaml"
    resources:
        mem_mb=2000,
    params:
        python=pipeline.python,
        job="fuzzyseg.runner.jobs.fetch",
    shell:
        "{params.python} -m {params.job} {output:q} >{log:q} 2>&1"


rule load:
    """Decode a shard's images and masks, once for all methods."""
    input:
        pipeline.inputs,
    output:
        STAGES / "load/{key}-{shard}.shard",
    log:
        LOGS / "load/{key}-{shard}.log",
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
        job="fuzzyseg.runner.jobs.load",
    shell:
        "{params.python} -m {params.job} {output:q} >{log:q} 2>&1"
