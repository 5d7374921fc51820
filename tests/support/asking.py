from bonsai_desktop.engine.events import Failed, Request, Text

FRANCE = "What is the capital of France?"
ENDLESS = {"ignore_eos": True, "max_tokens": 4000}


class Answer:
    def __init__(self):
        self.events = []

    @property
    def text(self):
        return "".join(event.text for event in self.events if isinstance(event, Text))

    @property
    def problem(self):
        return self.events[-1].problem if isinstance(self.events[-1], Failed) else None


async def ask(services, question=FRANCE, *, model=None, into=None, priority=0, **options):
    answer = into or Answer()
    chosen = services.library.find(model) if model else services.library.current()
    request = Request(chosen, [{"role": "user", "content": question}], {"temperature": 0} | options)
    await services.engine.reply(request, answer.events.append, priority)
    return answer
