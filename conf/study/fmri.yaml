_target_: hcm.studies.paper.fmri.run.Fmri
surrogates: 19   # copies of the data of each kind: regions shifted in time, and shared random phases
window: 6.0      # seconds after an event
lag: 4.0         # seconds: events are tested at their onsets, and again this much later; 0 for once
min_events: 1    # rarer kinds of event are not tested
recurring: 0.05  # a chunk recurs if this share of the participants learn it, and at least two
level: 0.05      # of the tests of events
