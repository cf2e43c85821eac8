"""What a scientist asks of chunks: where they occur, and whether they mean anything."""
