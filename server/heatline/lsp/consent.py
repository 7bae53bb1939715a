"""Ask the user before the optimiser runs anything, or sends source away."""

import json
import os

from lsprotocol import types

from heatline.lsp.client import Client, visible
from heatline.lsp.messages import Question, Request
from heatline.rewrite.interface import Consent, Launch


class Permissions:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._always: set[str] = set()  # a client that reviews keeps its own, across restarts

    async def allows(self, consent: Consent, detail: str, launch: Launch) -> bool:
        question = _question(consent, visible(detail), launch)
        if self._client.options.reviews:
            return await self._client.request(Request.CONSENT, question) is True
        if question.key in self._always:
            return True
        text = f"{question.message}\n{question.detail}"
        answer = await self._client.ask(text, question.allow, question.always, "Cancel", kind=types.MessageType.Warning)
        if answer == question.always:
            self._always.add(question.key)
        return answer in (question.allow, question.always)


def _question(consent: Consent, detail: str, launch: Launch) -> Question:
    if consent is Consent.SEND_SOURCE:
        return Question(
            key=json.dumps([consent.name, detail]),
            message=f"Send this code to {detail}?",
            detail="The model gets the code around this line, its figures, and the types and shapes of its data. "
            "It gets no data values.",
            allow="Send",
            always="Always for This Host",
        )
    # `-m pytest` is another program in each folder.
    program = (
        [launch.cwd, launch.arguments[1]] if launch.arguments[0] == "-m" else os.path.realpath(launch.arguments[0])
    )
    if consent is Consent.RUN_PROGRAM:
        message = "Run your program again, to capture this code's inputs?"
        detail += f"\n\nIt runs in {visible(launch.cwd)}, once and to its end, and does all that a plain run does."
    else:
        message = "Run the model's code, to check it? It is kept from writing and from the network, but can read."
    return Question(json.dumps([consent.name, program]), message, detail, "Run", "Always for This Script")
