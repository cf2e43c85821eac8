"""`CompressiveHCM.segment`: word-like units, learned from a hierarchy of chunks and its parse."""
