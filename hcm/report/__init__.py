"""Views of stored cells: tables, figures, HTML and wandb. It knows no study by name."""
