# Vianney-Kinani et al.'s assisted protocol. The review page saves a reader's clicks as a `seeds` file;
# `python benchmarks/seed_points.py data/cheng/samples.csv data/cheng-seeds.csv` stands in for that reader.
datasets:
  cheng: {samples: ../data/cheng/samples.csv, half: second, seeds: ../data/cheng-seeds.csv}

methods:
  unaided: {preset: brain-fcm, assisted: no}

experiments:
  assisted:
    datasets: [cheng]
    methods: [brain-fcm, unaided]
