_target_: hcm.studies.paper.transfer.run.Transfer
# An environment draws its chunks and their single symbols independently, and equally often.
first: [12, 31, 1231, 314]
second:
  facilitating: [12, 31, 1231, 314, 1231314]
  interfering: [54, 53, 24, 2454]
first_length: 1000  # symbols of the first environment
length: 500         # symbols of the second
every: 50           # symbols between scorings
test_length: 1000   # held-out symbols of the second
seeds: 50
pairs: 50           # random pairs of hierarchies
pair_depth: 5       # joins in each
pair_length: 200    # symbols of the second of a pair
authors: false      # also run the authors' protocol, for models that can be given chunks
