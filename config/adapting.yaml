# A new organ: adapt the ultrasound model to 30 thyroid scans, and score it on other patients.
datasets:
  few: {samples: ../data/thyroid/samples.csv, where: {patient: [block29, block35, block36]}}
  others: {samples: ../data/thyroid/samples.csv, half: second}

models:
  mine: {use: locator, anatomy: ultrasound, start: cyst, datasets: [few]}

methods:
  adapted: {preset: cyst-auto, locate: {model: mine}}

experiments:
  thyroid: {datasets: [others], methods: [cyst-auto, adapted]}
