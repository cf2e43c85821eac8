_target_: hcm.studies.paper.visual.Visual
frames: 2000
test_frames: 2000
graphs: 10    # draws of the paper's images' probabilities, and as many random hierarchies
frequent: 20  # an image seen this often should be a chunk
