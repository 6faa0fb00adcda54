"""One module for each subcommand, named as it is. Each imports what is slow only when it runs."""
