"""Separation of sources that are sparse in some transform, even more of them than channels."""
