"""Edge detectors. Each gives a thin edge map, with no edge outside the scanned area or along its rim."""
