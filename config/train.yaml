# Train on your own masks; this needs the `train` extra, and docs/models.md says more. Replace the phantoms by your sheet.
datasets:
  mine: {phantoms: wrist, seed: 1}

models:
  tuned:
    use: locator
    datasets: [mine]
    anatomy: ultrasound
    start: cyst        # adapt the shipped model; leave this out to start from ImageNet weights
    folds: 3           # each patient is scored by a model that never saw them

methods:
  cyst-tuned: {preset: cyst-auto, locate: {model: tuned}}

experiments:
  fine-tuning:
    datasets: [mine]
    methods: [cyst-auto, cyst-tuned]
