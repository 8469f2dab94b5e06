"""The checks that every reply of an agent with articles must pass, whatever its policy says."""
