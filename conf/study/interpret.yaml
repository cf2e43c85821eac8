_target_: hcm.studies.networks.interpret.run.Interpret
methods: [behaviour, attribution, influence, probe, lens, attention, patching, circuit, das, sae, state_chunks]
checkpoint: null  # a network to inspect, instead of training any
graph: 0          # the hierarchy that it was trained on, if its results folder does not say
layers: null      # names in the model's module; null finds layers.0, layers.1, ...
readout: readout  # the layer, or the list of layers, from the last state to the logits
cases: 256        # minimal pairs, and interchanges in each half of the held-out data
das_steps: 100
sae_steps: 400
