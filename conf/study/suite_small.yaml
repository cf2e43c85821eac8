# The suite in experiment=quick. Without a network or HCM_DATA, only the generator's data remain.
defaults: [suite, _self_]
datasets: [birdsong, life_courses, progc]
symbols: 2000
curves: [birdsong]
lengths: [300]
skip_missing: true
