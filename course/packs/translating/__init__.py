"""Other languages from one source: gettext catalogues, and the editions made from them."""
