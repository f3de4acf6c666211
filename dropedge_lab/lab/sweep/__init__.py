"""Plans a sweep's cells and searches, and drives them to the end."""
