"""One file per deep method. Each registers itself when imported."""
