"""What a reply says was done or will be done, and what the conversation's tool calls really did."""
