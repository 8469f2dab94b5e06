"""The Gaps tab: the questions that found nothing or ended badly, grouped by subject."""
