# A preset is a list of stages with their settings. Settings that are not named keep their defaults.
cyst-fcm: &cyst
  about: Kim et al.'s ganglion cyst method, with FCM and our added rules
  overlay: fill
  doppler: true
  preprocess: {area: scan}
  stretch: {use: trapezoid}
  quantize: {use: fcm, clusters: 10, m: 2.0}
  label: {use: upper-centre}
  refine: {use: spline}
  link: {}
  measure: {}
  # What stands in when a method leaves out a stage whose fields a later one needs.
  without:
    quantize: {use: even-bands}
    label: {use: whole-cluster, which: darkest}
cyst-art2:
  <<: *cyst
  about: Kim et al.'s method, with ART2 and our added rules
  quantize: {use: art2, vigilance: 0.1, clusters: 16}
cyst-pcm:
  <<: *cyst
  about: Kim et al.'s method, with possibilistic c-means and our added rules
  quantize: {use: pcm, clusters: 10, m: 2.0}
cyst-paper: &paper
  about: Kim et al.'s steps alone, in their order, with FCM
  overlay: fill
  preprocess: {area: scan}
  stretch: {use: trapezoid}
  smooth: {use: spline}
  quantize: {use: fcm, clusters: 10, m: 2.0}
  label: {use: upper-centre, rounds: 1, rim: 1.0, solidity: 0.0, size_weight: 0.0}
  link: {}
  measure: {}
  without:
    quantize: {use: even-bands}
    label: {use: whole-cluster, which: darkest}
cyst-paper-art2:
  <<: *paper
  about: Kim et al.'s steps alone, with ART2
  quantize: {use: art2, vigilance: 0.1, clusters: 16}
cyst-auto:
  about: a learned locator, validated on public breast and ovarian ultrasound, not on wrists
  overlay: fill
  doppler: true
  preprocess: {area: scan}
  locate: {model: cyst, kinds: kinds, outliner: outliner}
  label: {use: located}
  link: {}
  measure: {}

brain-fcm:
  about: Vianney-Kinani et al.'s brain tumour method, FCM and a level set
  overlay: contour
  preprocess: {area: brain, sharpen: 1.0, working_size: 256, equalise: true}
  quantize: {use: fcm, clusters: 4, m: 2.0}
  label: {use: prominent}
  refine: {use: level-set, iterations: 110, working_size: 256}
  link: {min_mm: 8, min_ml: 0.5}
  measure: {}
  without:
    quantize: {use: even-bands}
    label: {use: whole-cluster, which: brightest}
brain-auto:
  about: a learned locator, validated on public T1 slices and heads
  overlay: contour
  locate: {model: brain, kinds: kinds}
  label: {use: located, level: 0.55}
  link: {}
  measure: {}

edges-gnf: &edges
  about: Rafiee et al.'s genetic-neuro-fuzzy edge detector
  overlay: edges
  # A plain dark background is no surround: an object's border against it is an edge.
  preprocess: {area: by-modality}
  edges: {use: gnf, model: gnf}
edges-auto:
  <<: *edges
  about: a learned multi-scale edge detector, trained on synthetic scenes
  edges: {use: auto, model: edges}
edges-sobel:
  <<: *edges
  about: Sobel's edge detector
  edges: {use: sobel}
edges-zero-crossing:
  <<: *edges
  about: zero crossings of the Laplacian of a Gaussian
  edges: {use: zero-crossing}
edges-canny:
  <<: *edges
  about: Canny's edge detector
  edges: {use: canny}
edges-ratio:
  <<: *edges
  about: Touzi's ratio of half-window means
  edges: {use: ratio}
