"""Tables from plain records."""
