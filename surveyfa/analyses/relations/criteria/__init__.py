"""How the scale scores correlate with each other and with criteria."""
