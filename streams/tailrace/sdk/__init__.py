"""What a package needs in order to add a kind, a recommender or a job to Tailrace."""
