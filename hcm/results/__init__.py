"""The record: cells, their identity, the store, and what each command set out to do."""
