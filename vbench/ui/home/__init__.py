"""The Home page, and the manual that it links."""
