"""What a config asks for, as typed nodes with keys, on shards of images."""
