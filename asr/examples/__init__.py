"""Search by spoken example: posteriorgrams compared by subsequence dynamic time warping."""
