_target_: hcm.data.generators.source.SlotData
depth: 5            # chunks, each of 2 to 5 chunks or slots; a list is run within one job
length: 3000        # training symbols; a list is run within one job
graphs: 5           # hierarchies per depth
atoms: 5
test_length: 10000  # held-out symbols
empty: 0            # the symbol that the paper's learners are told never to join
