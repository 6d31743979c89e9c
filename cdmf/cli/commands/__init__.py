"""One module a command. Heavy imports wait inside it, so that --help answers at once."""
