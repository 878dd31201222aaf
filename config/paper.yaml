# Kim et al.'s Table 3 for their steps alone, and what each of our rules adds. docs/results.md has the figures.
datasets:
  busi: {samples: ../data/busi/samples.csv, half: second, where: {cyst_like: yes}}
  breast: {samples: ../data/breast/samples.csv, half: second, where: {cyst_like: yes}}
  mmotu: {samples: ../data/mmotu/samples.csv, where: {cyst_like: yes}}

methods:
  # The paper's two departures, undone.
  floor-of-a-tenth: {preset: cyst-paper, label: {smallest: 0.1}}
  whole-picture: {preset: cyst-paper, preprocess: {area: all}}
  # One rule of ours, added to the paper's steps.
  with-rim: {preset: cyst-paper, label: {rim: 0.25}}
  with-solidity: {preset: cyst-paper, label: {solidity: 0.6}}
  with-size-weight: {preset: cyst-paper, label: {size_weight: 0.25}}
  with-rounds: {preset: cyst-paper, label: {rounds: 8}}
  with-spline-last: {preset: cyst-paper, smooth: none, refine: spline}
  # One rule of ours, taken from cyst-fcm.
  without-rim: {preset: cyst-fcm, label: {rim: 1}}
  without-solidity: {preset: cyst-fcm, label: {solidity: 0}}
  without-size-weight: {preset: cyst-fcm, label: {size_weight: 0}}
  without-rounds: {preset: cyst-fcm, label: {rounds: 1}}
  without-spline-last: {preset: cyst-fcm, smooth: spline, refine: none}
  # Every rule of the paper's Table 1 gives B.
  paper-all-b: {preset: cyst-paper, stretch: {rules: {}}}
  fcm-all-b: {preset: cyst-fcm, stretch: {rules: {}}}

experiments:
  table-3:
    datasets: &cysts [busi, breast, mmotu]
    methods: [cyst-paper, cyst-paper-art2, cyst-fcm, cyst-art2]
  rules:
    datasets: *cysts
    methods:
      [cyst-paper, floor-of-a-tenth, whole-picture, paper-all-b,
       with-rim, with-solidity, with-size-weight, with-rounds, with-spline-last,
       cyst-fcm, fcm-all-b, without-rim, without-solidity, without-size-weight, without-rounds, without-spline-last]
