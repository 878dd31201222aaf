include: "workflow/Snakefile"


rule demo_or_config:
    default_target: True
    localrule: True
    input:
        rules.all.input,
