_target_: hcm.data.generators.planted.PlantedData
n: 10000            # training symbols, rounded up to whole sequences
alphabet: 20        # different symbols
k: 10               # templates; the frequency of the i-th goes with 1 / sqrt(i)
lengths: [5, 10]    # the fewest and the most places in a template
cover: 0.6          # about this share of the symbols lies in templates; 1 leaves no gaps
sub: 0.0            # the chance that a template's symbol is replaced by another
ins: 0.0            # the chance of a random symbol between two of a template's
dele: 0.0           # the chance that a template's symbol is left out
repeats: 0          # places in each template that repeat, as in "a b+ c"
slots: 0            # places in each template that choose one of three symbols
markov: 0.0         # the background: 0 is uniform, and 1 a random first-order chain
line: 200           # symbols in a sequence, which never ends inside a template
graphs: 5           # replicates, each with its own templates and background
test_length: 10000  # held-out symbols
