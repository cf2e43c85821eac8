"""The formats of sequence files. Each turns a file into `Events`; `choose` tells them apart."""
