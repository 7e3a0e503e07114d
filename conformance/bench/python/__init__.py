"""The Python workers for `make bench`. Each takes CONTENDER and URL."""
