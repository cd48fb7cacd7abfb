"""Tables, plots and saved results. Everything here is derived from results; nothing is computed anew."""
