"""What the companion lectures share."""
