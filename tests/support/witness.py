"""Runs the app, and prints the time and length of the reply whenever it grows."""

import sys
import time

from bonsai_desktop.__main__ import main
from bonsai_desktop.chat.reply.writer import ReplyWriter

apply = ReplyWriter._apply


def witnessed(turn, event):
    apply(turn, event)
    print(time.monotonic(), len(turn.reply.text), flush=True)


ReplyWriter._apply = witnessed
sys.exit(main())
