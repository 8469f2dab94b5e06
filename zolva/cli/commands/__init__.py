"""One module for each command. Each has `register(app)`, and delays heavy imports until the command runs."""
