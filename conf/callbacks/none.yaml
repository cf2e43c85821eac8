# A file in this group names Lightning callbacks, each with its _target_. Networks get them.
