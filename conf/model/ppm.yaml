_target_: baselines.PPM
order: 32                                    # the longest n-gram
memory: ${oc.select:short_term_memory,true}  # also count the sequence that is being scored
