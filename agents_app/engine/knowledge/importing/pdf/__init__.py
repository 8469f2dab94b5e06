"""A PDF says only where each word is drawn. These modules work out its lines, tables and headings."""
