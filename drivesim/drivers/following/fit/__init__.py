"""What the fits of car followers share."""
