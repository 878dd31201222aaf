rule train:
    """Train a model, on all patients or on those outside one fold. One that exists is left as it is."""
    input:
        pipeline.training_data,
    output:
        update(HIDDEN / "trained/{model}"),
    log:
        LOGS / "train/{model}.log",
    conda:
        "../envs/train.yaml"
    threads: 2
    resources:
        mem_mb=pipeline.training_memory_mb,
        runtime=lambda wildcards, attempt: 120 * attempt,
    params:
        python=pipeline.python,
        job="fuzzyseg.runner.jobs.fit_model",
        # Its progress goes to the terminal.
        talks=True,
    shell:
        "{params.python} -m {params.job} {output:q} 2>{log:q}"


rule models:
    """Put a trained model where users find it. The one that it replaces is kept."""
    input:
        lambda wildcards: pipeline.made_from("models", wildcards.model),
    output:
        stamp=STAMPS / "models/{model}",
        model=update(RESULTS / "models/{model}"),
    log:
        LOGS / "models/{model}.log",
    localrule: True
    conda:
        "../envs/fuzzyseg.yaml"
    resources:
        mem_mb=2000,
    params:
        python=pipeline.python,
        job="fuzzyseg.runner.jobs.models",
    shell:
        "{params.python} -m {params.job} {output.stamp:q} >{log:q} 2>&1"
