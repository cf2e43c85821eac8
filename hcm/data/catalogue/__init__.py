"""Public data sets, with their pins and credits."""
