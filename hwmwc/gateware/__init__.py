"""Amaranth components: the classifier core and the adapters around it."""
