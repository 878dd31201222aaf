# These write files whose names depend on the cases, so their declared output is a stamp.
for result in ("tables", "masks", "report", "packs", "tidy"):

    rule:
        name:
            result
        input:
            unchanging(getattr(dag, f"{result}_inputs")),
        output:
            str(work.stamp(result, "{name}", "{key}")),
        log:
            log_of(f"{result}/{{name}}-{{key}}"),
        priority: partial(dag.priority, result)
        localrule: True
        shell:
            job("name", "key")
