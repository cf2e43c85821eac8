"""Jobs, the runner that turns them into stored cells, and the metrics."""
