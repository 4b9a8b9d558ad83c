"""Files of glances: their columns, their labels, and the looks that their rows make up."""
