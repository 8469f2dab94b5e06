"""Replaces Django's command with one that does nothing, because build scripts run it by habit."""

from typing import Any

from django.contrib.staticfiles.management.commands import collectstatic


class Command(collectstatic.Command):
    help = "Does nothing: Zolva serves its static files from where they are."

    def handle(self, **options: Any) -> str:
        return "Nothing to collect: Zolva serves its static files from where they are."
