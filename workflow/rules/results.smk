# A job's stamp holds the key that its results were made from. Results are `update`d and not deleted first, so that
# the job can set aside what somebody has edited.


rule tables:
    """Write an experiment's tables."""
    input:
        lambda wildcards: pipeline.made_from("tables", wildcards.experiment),
    output:
        stamp=STAMPS / "tables/{experiment}",
        tables=[shown(update(RESULTS / "{experiment}" / name)) for name in TABLES],
    log:
        LOGS / "tables/{experiment}.log",
    priority: 100
    localrule: True
    conda:
        "../envs/fuzzyseg.yaml"
    resources:
        mem_mb=2000,
    params:
        python=pipeline.python,
        job="fuzzyseg.runner.jobs.tables",
    shell:
        "{params.python} -m {params.job} {output.stamp:q} >{log:q} 2>&1"


rule further_table:
    """Ask for a table that only some experiments have. The rule `tables` writes it, unless it would be empty."""
    input:
        STAMPS / "tables/{experiment}",
    output:
        update(RESULTS / "{experiment}/{table}"),
    log:
        LOGS / "tables/{experiment}-{table}.log",
    localrule: True
    conda:
        "../envs/fuzzyseg.yaml"
    shell:
        "test -f {output:q} || (echo This experiment has no such table. >{log:q}; exit 1)"


rule overlay:
    """Draw one method's overlays, label images and outlines."""
    input:
        pipeline.inputs,
    output:
        STAGES / "overlay/{key}-{shard}.shard",
    log:
        LOGS / "overlay/{key}-{shard}.log",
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
        job="fuzzyseg.runner.jobs.overlay",
    shell:
        "{params.python} -m {params.job} {output:q} >{log:q} 2>&1"


rule masks:
    """Write an experiment's masks and overlays as files."""
    input:
        lambda wildcards: pipeline.made_from("masks", wildcards.experiment),
    output:
        stamp=STAMPS / "masks/{experiment}",
    log:
        LOGS / "masks/{experiment}.log",
    priority: -101
    localrule: True
    conda:
        "../envs/fuzzyseg.yaml"
    resources:
        mem_mb=2000,
    params:
        python=pipeline.python,
        job="fuzzyseg.runner.jobs.masks",
    shell:
        "{params.python} -m {params.job} {output.stamp:q} >{log:q} 2>&1"


rule pictures:
    """Reduce the images and references to what the pages show."""
    input:
        pipeline.inputs,
    output:
        STAGES / "pictures/{key}-{shard}.shard",
    log:
        LOGS / "pictures/{key}-{shard}.log",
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
        job="fuzzyseg.runner.jobs.pictures",
    shell:
        "{params.python} -m {params.job} {output:q} >{log:q} 2>&1"


rule packs:
    """Write the pictures and outlines that the pages load."""
    input:
        lambda wildcards: pipeline.made_from("packs", "packs"),
    output:
        stamp=STAMPS / "packs/packs",
    log:
        LOGS / "packs/packs.log",
    priority: 99
    localrule: True
    conda:
        "../envs/fuzzyseg.yaml"
    resources:
        mem_mb=2000,
    params:
        python=pipeline.python,
        job="fuzzyseg.runner.jobs.packs",
    shell:
        "{params.python} -m {params.job} {output.stamp:q} >{log:q} 2>&1"


rule report:
    """Write the report and the review pages."""
    input:
        lambda wildcards: pipeline.made_from("report", "report"),
    output:
        stamp=STAMPS / "report/report",
        page=shown(update(RESULTS / "report.html")),
    log:
        LOGS / "report/report.log",
    priority: 100
    localrule: True
    conda:
        "../envs/fuzzyseg.yaml"
    resources:
        mem_mb=2000,
    params:
        python=pipeline.python,
        job="fuzzyseg.runner.jobs.report",
    shell:
        "{params.python} -m {params.job} {output.stamp:q} >{log:q} 2>&1"


rule tidy:
    """Remove what earlier runs kept of files and columns that are gone from the inputs."""
    input:
        lambda wildcards: pipeline.made_from("tidy", "tidy"),
    output:
        stamp=STAMPS / "tidy/tidy",
    log:
        LOGS / "tidy/tidy.log",
    priority: 101
    localrule: True
    conda:
        "../envs/fuzzyseg.yaml"
    resources:
        mem_mb=2000,
    params:
        python=pipeline.python,
        job="fuzzyseg.runner.jobs.tidy",
    shell:
        "{params.python} -m {params.job} {output.stamp:q} >{log:q} 2>&1"
