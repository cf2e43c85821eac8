_target_: hcm.data.generators.source.GeneratorData
depth: 5            # joins in the hierarchy; a list is run within one job
length: 3000        # training symbols; a list is run within one job
graphs: 5           # hierarchies per depth
atoms: 5
test_length: 10000  # held-out symbols
empty: 0            # the symbol that the paper's learners are told never to join
joins: chunks       # or atoms: only flat pairs, drawn independently, as behind the paper's Figure 2
