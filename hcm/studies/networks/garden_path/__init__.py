"""Which features decide how a garden-path sentence is read? After Hanna and Mueller (2024)."""
