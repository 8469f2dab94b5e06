import gc
from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand

from guardrails_app.tasks import run_preview_here


class Command(BaseCommand):
    help = "Run a queued impact preview. The worker starts this itself for a long one."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("preview_id", type=int)

    def handle(self, *args: Any, **options: Any) -> None:
        # A replay creates many objects but few reference cycles. This saves about a tenth of its CPU time
        # on the data of `python -m benchmarks.impact`.
        gc.set_threshold(20_000, 20, 20)
        run_preview_here(options["preview_id"])
