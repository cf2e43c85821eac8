_target_: hcm.studies.suite.run.Suite
datasets: null  # names in the catalogue; null is the whole suite, or nothing more if data= is given
symbols: 40000  # the most to train on, with a quarter as many to test on; null lifts both caps
curves: [birdsong, jigs, moby_dick]  # these get a learning curve, as does what data= names
lengths: [300, 1000, 3000, 10000]    # its further points, in training symbols
skip_missing: false                  # leave out a data set that cannot be had, instead of failing
