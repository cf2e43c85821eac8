_target_: hcm.studies.recordings.words.run.Words
# Unless data=file names a text.
corpora: [brent, moby_dick, sesotho, sesotho_morphemes, turkish, chinese, mboshi, finnish, humpback]
utterances: null  # use only the first so many
