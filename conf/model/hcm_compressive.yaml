_target_: hcm.CompressiveHCM
context: true                                # false: independent chunks, and nothing else
memory: ${oc.select:short_term_memory,true}  # also learn from the sequence that is being scored
exclusive: true                              # try the generator's rule: no b after a if ab is a chunk
max_length: 256
