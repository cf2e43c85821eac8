_target_: hcm.data.generators.source.RandomHMMData
depth: 5            # hidden states beyond one for each atom; a list is run within one job
length: 3000        # training symbols; a list is run within one job
graphs: 5           # HMMs per depth
atoms: 5            # symbols
test_length: 10000  # held-out symbols
