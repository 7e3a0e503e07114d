"""One driver for each language. A driver obeys lines and asserts nothing."""
