_target_: hcm.studies.networks.greater_than.run.GreaterThan
stages: [behaviour, attribution, components, positions, circuit, attention, lens, probe, das]
prompts: 100   # new ones, on which the behaviour and the circuit are scored
patched: 24    # others, on which components are patched and the circuit is chosen
keep: 0.95     # the share of the behaviour that the circuit must keep on those
das_steps: 60
