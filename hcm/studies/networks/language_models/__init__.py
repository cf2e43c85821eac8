"""What the studies of pretrained language models share."""
