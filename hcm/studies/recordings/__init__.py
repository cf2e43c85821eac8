"""What chunks say of a lab's recordings: one file, cohorts, known units and reaction times."""
