"""What the readers of users' graphs share: checks, feature encoding, and building the Graph."""
