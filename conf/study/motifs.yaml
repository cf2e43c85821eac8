_target_: hcm.studies.paper.motifs.Motifs
motifs: [12221212, 11212211, 12313321]  # a trial is one of these, on symbols drawn at random
symbols: 8        # for training; as many others are held out
trials: 200       # for training
test_trials: 100  # in each test
seeds: 10
