# Trains the shipped models; docs/models.md has the steps. The last fifth of the patients is kept back, to be scored.
datasets:
  busi-part: {samples: ../data/busi/samples.csv, fifths: &rest [1, 2, 3, 4]}
  breast-part: {samples: ../data/breast/samples.csv, fifths: *rest}
  muscle-part: {samples: ../data/muscle/samples.csv, fifths: *rest}
  busi: {samples: ../data/busi/samples.csv}
  breast: {samples: ../data/breast/samples.csv}
  muscle: {samples: ../data/muscle/samples.csv}
  cheng: {samples: ../data/cheng/samples.csv, fifths: *rest}
  cheng-more: {samples: ../data/cheng-more/samples.csv, fifths: *rest}
  heads: {samples: ../data/heads/samples.csv, fifths: *rest}
  heads-clinical: {samples: ../data/heads-clinical/samples.csv, where: {patient: [ms01, ms04]}}

models:
  brain: {use: locator, anatomy: brain, datasets: [cheng, cheng-more, heads, heads-clinical], steps: 10000, batch: 24, partner_steps: 13000}
  cyst: &cyst {use: locator, anatomy: ultrasound, datasets: [busi, breast, muscle], steps: 4000, batch: 24, partner_steps: 3200}
  # Not shipped. It leaves BrEaST out whole, so that the recipe is scored on unseen breast scanners.
  cyst-part: {<<: *cyst, datasets: [busi-part, muscle-part]}
  outliner: {use: outliner, datasets: [busi, breast, muscle]}
  # Not shipped, for the same reason.
  outliner-part: {use: outliner, datasets: [busi-part, muscle-part]}
  kinds:
    use: kinds
    datasets: [busi-part, breast-part, muscle-part, cheng, heads, heads-clinical]
    ultrasound: [busi-part, breast-part, muscle-part]
