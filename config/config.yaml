# The demo: every preset on seeded synthetic phantoms, in the papers' cohort sizes. README.md here lists every key.
datasets:
  synthetic-wrists: {phantoms: wrist}
  synthetic-brains: {phantoms: brain}
  synthetic-scenes: {phantoms: edges-correlated}

methods:
  cyst-fcm:
    measure: {daughters: true, pedicle: true}

experiments:
  demo-cysts:
    datasets: [synthetic-wrists]
    methods: [cyst-fcm, cyst-art2, cyst-pcm]
    overlays: true
  demo-brain:
    datasets: [synthetic-brains]
    methods: [brain-fcm]
    overlays: true
  demo-edges:
    datasets: [synthetic-scenes]
    methods: [edges-gnf, edges-sobel, edges-zero-crossing, edges-canny, edges-ratio]
    overlays: true
