_target_: hcm.CompressiveHCM
context: true                                # false: independent chunks, and nothing else
exclusive: true                              # try the generator's rule: no b after a if ab is a chunk
max_length: 256
