"""Tables turned into text, files, plots and pages."""
