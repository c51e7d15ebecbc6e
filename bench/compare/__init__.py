"""Times Maskwright beside its peers, through Python, Rust and C, and checks all that it times."""
