from hcm.analysis.subjects import compare_models  # noqa: F401
