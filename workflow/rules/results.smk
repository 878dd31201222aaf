# These write files whose names depend on the cases, so their declared output is a stamp.
for result, inputs in {
    "tables": dag.tables_inputs,
    "masks": dag.masks_inputs,
    "report": dag.report_inputs,
}.items():

    rule:
        name:
            result
        input:
            unchanging(inputs),
        output:
            str(work.stamp(result, "{name}", "{key}")),
        log:
            log_of(f"{result}/{{name}}-{{key}}"),
        localrule: True
        shell:
            job("name", "key")
