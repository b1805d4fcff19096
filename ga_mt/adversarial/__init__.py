"""What an attack adds to the search: its fitness, operators, labels and shrinking."""
