_target_: my_source.Phrases
phrases: [doremi, fa, sola]
length: [100, 1000]
graphs: 3
