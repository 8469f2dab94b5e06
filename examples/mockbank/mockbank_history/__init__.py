"""Fictional customers and staff, scripted. The demo replays them through the runtime to fill its history.

Only what people do is written here. Every reply, ticket and audit row comes from the replay.
The Spanish and the Hindi are model-translated.
"""

from mockbank_history.article_dates import redated_articles
from mockbank_history.back_office import FIXES, REMINDER, REMINDERS
from mockbank_history.events import COLLECTIONS
from mockbank_history.visits import schedule

__all__ = ["COLLECTIONS", "FIXES", "REMINDER", "REMINDERS", "redated_articles", "schedule"]
