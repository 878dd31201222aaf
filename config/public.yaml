# The papers on the public sets. BrEaST and Cheng are downloaded; docs/data.md has their licences.
# BUSI cannot be: unpack it into data/Dataset_BUSI_with_GT, or take its lines out.
# The auto presets were trained on parts of all three sets. Those patients are recognised and reported apart.
datasets:
  breast: {download: breast}
  cheng: {download: cheng}
  busi: {folder: ../data/Dataset_BUSI_with_GT}

experiments:
  public-ultrasound:
    datasets: [breast, busi]
    methods: [cyst-fcm, cyst-art2, cyst-pcm, cyst-auto]
    split_by: [folder]
  public-brain:
    datasets: [cheng]
    methods: [brain-fcm, brain-auto]
    split_by: [type]
  public-edges:
    datasets: [breast]
    methods: [edges-gnf, edges-sobel, edges-zero-crossing, edges-canny, edges-ratio]

methods:
  edges-gnf: &equal {preprocess: {area: scan}, edges: {density: 0.03}}
  edges-sobel: *equal
  edges-zero-crossing: *equal
  edges-canny: *equal
  edges-ratio: *equal
