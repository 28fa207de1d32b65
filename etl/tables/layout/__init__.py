"""The tables in a grid of cells, without the titles, totals and footnotes around them."""
