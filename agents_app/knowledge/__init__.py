"""The Knowledge screen: articles, their import and editing, and the questions that found no answer."""
