"""What can go wrong between commands, and in the calls around them."""
