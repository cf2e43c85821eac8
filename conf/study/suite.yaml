_target_: hcm.studies.prediction.suite.run.Suite
datasets: null          # names in the catalogue, besides what data= names
default_datasets: null  # those to use if neither is given; null is the whole suite
symbols: 20000          # the most to train on, with half as many to test on; null lifts both caps
curves: [birdsong, jigs, moby_dick]  # these get a learning curve, as does what data= names
lengths: [300, 1000, 5000]           # its further points, in training symbols
skip_missing: false                  # leave out a data set that cannot be had, instead of failing
