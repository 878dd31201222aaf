# These write files whose names depend on the cases, so their declared output is a stamp.


rule tables:
    input:
        unchanging(dag.tables_inputs),
    output:
        str(work.stamp("tables", "{name}", "{key}")),
    log:
        log_of("tables/{name}-{key}"),
    localrule: True
    shell:
        job("name", "key")


rule report:
    input:
        unchanging(dag.report_inputs),
    output:
        str(work.stamp("report", "{name}", "{key}")),
    log:
        log_of("report/{name}-{key}"),
    localrule: True
    shell:
        job("name", "key")
