"""The science: arrays in, arrays out. Nothing here knows a config or Snakemake."""
