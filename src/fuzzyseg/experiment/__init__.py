"""From a config to jobs: presets, the plan of stage nodes, shards and the code that runs them."""
