"""Tables, plots and self-contained pages made from results."""
