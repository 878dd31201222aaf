# Datasets that a rule makes: seeded synthetic cohorts, and public sets.
for source in ("phantoms", "download"):

    rule:
        name:
            source
        output:
            str(work.sheet(f"{source}/{{key}}")),
        log:
            log_of(f"{source}/{{key}}"),
        # Compute nodes often have no network.
        localrule: True
        shell:
            job("key")
