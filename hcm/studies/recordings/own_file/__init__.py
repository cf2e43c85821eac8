"""The chunks of a lab's own file."""
