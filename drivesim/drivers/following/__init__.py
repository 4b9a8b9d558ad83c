"""What the drivers who work the pedals share."""
