# The edge detectors as speckle rises, on synthetic scenes with exact truth and on real outlines.
# docs/results.md has the answer.
datasets:
  scenes: {phantoms: edges, count: 40, seed: 7}
  mmotu: {samples: ../data/mmotu/samples.csv}

methods:
  gnf: {preset: edges-gnf, sweep: &rising {preprocess.speckle: [0, 0.05, 0.1, 0.3]}}
  auto: {preset: edges-auto, sweep: *rising}
  sobel: {preset: edges-sobel, sweep: *rising}
  zero-crossing: {preset: edges-zero-crossing, sweep: *rising}
  canny: {preset: edges-canny, sweep: *rising}
  ratio: {preset: edges-ratio, sweep: *rising}
  # Recall compares detectors only where each marks the same share of the pixels.
  gnf-equal: &equal
    preset: edges-gnf
    preprocess: {area: scan}
    edges: {density: 0.03}
    sweep: *rising
  auto-equal: {<<: *equal, preset: edges-auto}
  sobel-equal: {<<: *equal, preset: edges-sobel}
  zero-crossing-equal: {<<: *equal, preset: edges-zero-crossing}
  canny-equal: {<<: *equal, preset: edges-canny}
  ratio-equal: {<<: *equal, preset: edges-ratio}

experiments:
  speckle-scenes:
    datasets: [scenes]
    methods: [gnf, auto, sobel, zero-crossing, canny, ratio]
  speckle-real:
    datasets: [mmotu]
    methods: [gnf-equal, auto-equal, sobel-equal, zero-crossing-equal, canny-equal, ratio-equal]
