"""Works out what changed rules would have done in past conversations."""
