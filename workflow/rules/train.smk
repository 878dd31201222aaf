rule train:
    input:
        unchanging(dag.train_inputs),
    output:
        str(work.model("{key}")),
    log:
        log_of("train/{key}"),
    threads: 2
    resources:
        mem_mb=dag.train_memory_mb,
        runtime=lambda wildcards, attempt: 120 * attempt,
    shell:
        job("key")


rule models:
    input:
        ancient(str(work.model("{key}"))),
    output:
        str(work.stamp("models", "{name}", "{key}")),
    log:
        log_of("models/{name}-{key}"),
    localrule: True
    shell:
        job("name", "key")
