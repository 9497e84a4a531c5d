"""Connectionist temporal classification (CTC; Graves and others, 2006): a network scores letters and a blank."""
