# Trains the shipped locators; docs/models.md has the steps. One fifth of the patients is kept back, to be scored.
datasets:
  busi-part: {samples: ../data/busi/samples.csv, fifths: &rest [2, 3, 4, 5]}
  breast-part: {samples: ../data/breast/samples.csv, fifths: *rest}
  muscle-part: {samples: ../data/muscle/samples.csv, fifths: *rest}
  busi: {samples: ../data/busi/samples.csv}
  breast: {samples: ../data/breast/samples.csv}
  muscle: {samples: ../data/muscle/samples.csv}
  cheng: {samples: ../data/cheng/samples.csv, fifths: *rest}
  cheng-more: {samples: ../data/cheng-more/samples.csv, fifths: *rest}
  heads: {samples: ../data/heads/samples.csv, fifths: [3, 4, 5]}       # the second fifth sets the rule for exams
  heads-clinical: {samples: ../data/heads-clinical/samples.csv, where: {patient: [ms01, ms04]}}

models:
  brain: {use: locator, anatomy: brain, datasets: [cheng, cheng-more, heads, heads-clinical], steps: 10000, batch: 24, partner_steps: 13000}
  cyst-part: &cyst {use: locator, anatomy: ultrasound, datasets: [busi-part, breast-part, muscle-part], steps: 4000, batch: 24, partner_steps: 3200}
  cyst: {<<: *cyst, datasets: [busi, breast, muscle]}
  kinds:
    use: kinds
    datasets: [busi-part, breast-part, muscle-part, cheng, heads, heads-clinical]
    ultrasound: [busi-part, breast-part, muscle-part]
