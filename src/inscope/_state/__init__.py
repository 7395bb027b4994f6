"""Slots, access paths, the journal, and the registry of container kinds."""
