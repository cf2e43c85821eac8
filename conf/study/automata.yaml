_target_: hcm.studies.prediction.automata.Automata
problems: [1, 7, 14, 24, 26, 29, 38, 43]  # any from 1 to 48 but 22, or all
strings: null                             # train on only the first so many
