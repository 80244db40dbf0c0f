"""Reports as HTML, for the gateway and for the file that stands alone. Jinja loads on first use."""
