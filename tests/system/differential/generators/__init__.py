"""One module for each family of commands; see the package above."""
