"""One `tailrace run`: the replica processes, the place in the group, and the HTTP server in front of them."""
