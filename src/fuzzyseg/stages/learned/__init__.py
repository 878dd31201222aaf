"""What the stages with a trained network share."""
