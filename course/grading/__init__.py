"""Who handed in what, what their answers earn, and the pages that say so."""
