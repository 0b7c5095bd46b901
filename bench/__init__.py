"""Races Vitrail against its peers, in training and in inference. Run it with `make bench`."""
