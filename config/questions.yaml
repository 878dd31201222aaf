# The segmentation papers' own questions, on real scans that nothing was tuned on. docs/results.md has the answers.
datasets:
  busi: {samples: ../data/busi/samples.csv, half: second, where: {cyst_like: yes}}
  breast: {samples: ../data/breast/samples.csv, half: second, where: {cyst_like: yes}}
  mmotu: {samples: ../data/mmotu/samples.csv, where: {cyst_like: yes}}
  cheng: {samples: ../data/cheng/samples.csv, half: second}

methods:
  triangle: {preset: cyst-fcm, stretch: triangle}
  no-stretch: {preset: cyst-fcm, stretch: none}
  clusters:
    preset: cyst-fcm
    sweep: {quantize.clusters: [4, 10, auto]}
  multi-otsu: {preset: cyst-fcm, quantize: multi-otsu}
  otsu: {preset: cyst-fcm, quantize: otsu}
  cyst-level-set: {preset: cyst-fcm, refine: {use: level-set, working_size: 256}}
  no-level-set: {preset: brain-fcm, refine: none}
  chan-vese: {preset: brain-fcm, refine: chan-vese}

experiments:
  quantiser:
    datasets: &cysts [busi, breast, mmotu]
    methods: [cyst-fcm, cyst-art2, cyst-pcm]
  stretch:
    datasets: *cysts
    methods: [cyst-fcm, triangle, no-stretch]
  cluster-count:
    datasets: *cysts
    methods: [clusters]
  baselines:
    datasets: *cysts
    methods: [cyst-fcm, otsu, multi-otsu, cyst-level-set]
  level-set:
    datasets: [cheng]
    methods: [brain-fcm, no-level-set, chan-vese]
