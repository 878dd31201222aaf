include: "workflow/Snakefile"


rule demo_or_config:
    default_target: True
    input:
        rules.all.input,
    localrule: True
    params:
        only_targets=True,
