# Every preset on real scans; docs/results.md has the figures, and data/README.md the folders that this needs.
# The open settings of the papers' presets were chosen on the first half of the patients, so that is left out.
datasets:
  busi-cysts: {samples: ../data/busi/samples.csv, half: second, where: {cyst_like: yes}}
  breast-cysts: {samples: ../data/breast/samples.csv, half: second, where: {cyst_like: yes}}
  mmotu-cysts: {samples: ../data/mmotu/samples.csv, where: {cyst_like: yes}}
  busi: {samples: ../data/busi/samples.csv, half: second}
  breast: {samples: ../data/breast/samples.csv, half: second}
  mmotu: {samples: ../data/mmotu/samples.csv}
  cheng: {samples: ../data/cheng/samples.csv, half: second}
  brain-normal: {samples: ../data/brain-normal/samples.csv, half: second}

methods:
  # A lesion's outline is only some of a scan's edges, so each detector marks the same share of the pixels.
  edges-gnf: &equal {preprocess: {area: scan}, edges: {density: 0.03}}
  edges-auto: *equal
  edges-sobel: *equal
  edges-zero-crossing: *equal
  edges-canny: *equal
  edges-ratio: *equal

experiments:
  cyst-like:
    datasets: [busi-cysts, breast-cysts, mmotu-cysts]
    methods: [cyst-fcm, cyst-art2, cyst-pcm, cyst-auto]
  ultrasound:
    datasets: [busi, breast, mmotu]
    methods: [cyst-fcm, cyst-auto]
    split_by: [type]
  brain:
    datasets: [cheng, brain-normal]
    methods: [brain-fcm]
    split_by: [type]
  # Apart, as both are then scored without the patients that brain-auto was trained on.
  brain-learned:
    datasets: [cheng, brain-normal]
    methods: [brain-fcm, brain-auto]
    split_by: [type]
  outlines:
    datasets: [breast, mmotu]
    methods: [edges-gnf, edges-auto, edges-sobel, edges-zero-crossing, edges-canny, edges-ratio]
