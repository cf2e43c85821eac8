_target_: hcm.studies.paper.video.run.Video
crowd_frames: 0     # with the squid only: also time the chunk learners on a large scene of its copies
crowd_side: 64      # pixels
crowd_noise: 0.001  # the share of its pixels that get a random colour
