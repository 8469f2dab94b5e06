"""Follows docs/dispute-procedure.md in an empty folder: its files, its commands and their output."""

import subprocess
import sys

from tests.docs.pages import ROOT, snippets
from tests.docs.test_extending import apply
from tests.docs.test_tutorial import BEFORE, Terminal

#: A customer of the finished workspace, on its real tools, who disputes the payment at a position.
CUSTOMER = """
import asyncio
from functools import partial
from zolva import AgentApp

async def dispute(app, position):
    say = partial(app.respond, "support-agent", str(position), customer_ref="c1")
    result = await say("A card dispute, please")
    for button in (position, 0, 0):
        if result.choices:
            choice = result.choices[button]
            result = await say(choice.label, choice=choice.id)
    print(result.status, "DSP-" in result.reply)

app = AgentApp.from_config(".").rehearsal()
for position in range(3):
    asyncio.run(dispute(app, position))
"""


def test_the_guide_ends_with_every_branch_tested_and_tools_that_finish_a_dispute(tmp_path):
    init, *rest = snippets(ROOT / "docs/dispute-procedure.md")
    _init, stand_in, plugin, *_ = BEFORE
    with Terminal(tmp_path) as terminal:
        for step in [init, stand_in, plugin, *rest]:
            if step.language == "diff":
                apply(step, terminal.folder)
            else:
                terminal.follow([step])
        ends = subprocess.check_output([sys.executable, "-c", CUSTOMER], cwd=terminal.folder, text=True)
    assert ends.splitlines() == ["answered True", "awaiting_approval True", "escalated False"]
