"""From options to figures: what each pass reads from the rows, and how its sums are finished."""
