_target_: hcm.data.catalogue.srt_wu.WuTrials
max_rt: 1000  # ms; slower trials are not scored
