"""Episodes, the papers' protocol, and accuracy assessment."""
