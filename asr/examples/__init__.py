"""Search by spoken example: dynamic time warping finds candidates, and a classifier judges them."""
