_target_: hcm.studies.fmri.run.Fmri
surrogates: 19   # copies of the data with each region shifted in time at random
window: 6.0      # seconds after an event
min_events: 1    # rarer kinds of event are not tested
recurring: 0.05  # a chunk recurs if this share of the participants learn it, and at least two
level: 0.05      # of the tests of events
