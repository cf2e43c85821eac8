_target_: hcm.studies.recordings.structure.run.Structure
datasets: null   # such as [planted_10,finch2]; null is all of docs/words.md. data= replaces them.
graphs: 5        # replicates of each planted condition
sequences: null  # use only the first so many of each data set
