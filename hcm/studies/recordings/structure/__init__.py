"""Recovered structure: are a model's chunks the units that the data are known to have?"""
