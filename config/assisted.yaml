# Assisted figures: clicks are simulated from the references. The first is Vianney-Kinani et al.'s protocol.
datasets:
  cheng: {samples: ../data/cheng/samples.csv, half: second}
  cheng-kept-back: {samples: ../data/cheng/samples.csv, half: second, fifths: [5]}
  thyroid: {samples: ../data/thyroid/samples.csv, half: second}

experiments:
  assisted: {datasets: [cheng], methods: [brain-fcm], clicks: 1}
  brain-clicks: {datasets: [cheng-kept-back], methods: [brain-fcm, brain-auto], clicks: 5}
  thyroid-clicks: {datasets: [thyroid], methods: [cyst-fcm, cyst-auto], clicks: 5}
