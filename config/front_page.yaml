# The table of the README. No method was trained on these cases, and in each experiment all get the same ones.
datasets:
  cyst-like: {samples: ../data/mmotu/samples.csv, half: second, where: {cyst_like: yes}}
  all-cysts: {samples: ../data/mmotu/samples.csv, half: second}
  cheng: {samples: ../data/cheng/samples.csv, half: second, fifths: [5]}
  tumour-free: {samples: ../data/brain-normal/samples.csv, half: second}
  scenes: {phantoms: edges-correlated, count: 40, seed: 11}

experiments:
  cyst-like:
    datasets: [cyst-like]
    methods: &cysts [cyst-paper, cyst-fcm, cyst-auto]
  all-cysts:
    datasets: [all-cysts]
    methods: *cysts
  brain:
    datasets: [cheng, tumour-free]
    methods: [brain-fcm, brain-auto]
  edges:
    datasets: [scenes]
    methods: [edges-gnf, edges-canny, edges-auto]
