"""Knowledge: the bank's approved articles, the search over them, and the citations in a reply."""
