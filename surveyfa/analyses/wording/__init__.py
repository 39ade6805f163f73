"""Labels and sentences that the pages of several analyses share."""
