"""The only part that knows Snakemake: what the Snakefile asks, and the jobs that its rules run."""
