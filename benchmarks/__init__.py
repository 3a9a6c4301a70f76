"""Each module times one feature beside its peer: make bench NAME=<module>."""
