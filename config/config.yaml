# The demo: every preset on seeded synthetic phantoms, in the papers' cohort sizes. README.md here lists every key.
datasets:
  synthetic-wrists: {phantoms: wrist}
  synthetic-brains: {phantoms: brain}
  synthetic-scenes: {phantoms: edges-correlated, count: 24}

methods:
  cyst-fcm: &whole-anatomy
    measure: {daughters: true, pedicle: true}
  cyst-auto: *whole-anatomy

experiments:
  demo-cysts:
    datasets: [synthetic-wrists]
    methods: [cyst-paper, cyst-paper-art2, cyst-fcm, cyst-art2, cyst-pcm, cyst-auto]
    overlays: true
  demo-brain:
    datasets: [synthetic-brains]
    methods: [brain-fcm, brain-auto]
    overlays: true
  demo-edges:
    datasets: [synthetic-scenes]
    methods: [edges-gnf, edges-auto, edges-sobel, edges-zero-crossing, edges-canny, edges-ratio]
    overlays: true
