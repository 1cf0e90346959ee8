"""Networks, distributions, returns, buffers and the algorithms built from them."""
