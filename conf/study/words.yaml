_target_: hcm.studies.words.run.Words
corpora: [brent, moby_dick]  # unless data=file names a text
utterances: null             # use only the first so many
