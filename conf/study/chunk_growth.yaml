_target_: hcm.studies.paper.chunk_growth.ChunkGrowth
chunks: [ABC, D]  # drawn independently, and equally often
lengths: [10, 25, 50, 100, 200, 400, 600]
test_length: 600
graphs: ${data.graphs}  # sequences
