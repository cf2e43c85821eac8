_target_: baselines.PPM
order: 32                                    # the longest n-gram
