"""An anonymous supplement: experiments' records and tables, and all that makes them again."""
