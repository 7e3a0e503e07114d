"""`make bench`: dlock beside its peers, in alternating rounds."""
