"""Ask, check, and tell the model why an answer failed, a few times at most."""

import textwrap
from collections.abc import Mapping

from heatline.profiles.rows import LineRow
from heatline.rewrite.interface import Cancelled, Consent, Edit, Outcome, Refusal, Rewrite
from heatline.rewrite.llm import client, prompt
from heatline.rewrite.llm.answers import candidate_from
from heatline.rewrite.llm.endpoint import Endpoint
from heatline.rewrite.verify.verifier import Refused, Uncheckable, Verifier

MOST_ROUNDS = 4


def ask_model(endpoint: Endpoint, verifier: Verifier, figures: Mapping[int, LineRow], outcome: Outcome) -> None:
    region, captured, supervisor = verifier.region, verifier.captured, verifier.replayer.supervisor
    messages = [
        {"role": "system", "content": prompt.INSTRUCTIONS},
        {"role": "user", "content": prompt.question(region, captured, figures)},
    ]
    refusals: dict[tuple[Edit, ...], str] = {}
    for number in range(1, MOST_ROUNDS + 1):
        supervisor.report(f"asking {endpoint.model}, round {number} of {MOST_ROUNDS}")
        answer = "(no answer)"  # some endpoints reject a conversation with an empty message
        edits: tuple[Edit, ...] = ()
        try:
            answer = client.ask(endpoint, messages, supervisor)
            candidate = candidate_from(answer, region, captured)
            if (edits := tuple(candidate.edits(region))) in refusals:  # it needs no consent, and no check
                raise Refused(refusals[edits])
            is_checkable = not verifier.obstacle
            code = textwrap.dedent("\n".join(candidate.lines))
            if is_checkable and not supervisor.allows(Consent.RUN_MODEL_CODE, code):
                raise Cancelled
            supervisor.report(f"checking the model's answer, round {number} of {MOST_ROUNDS}")
            outcome.rewrite = verifier.verify(candidate, "model")
            return
        except Uncheckable as reason:
            outcome.rewrite = Rewrite(
                headline="Unchecked suggestion from the model: it may be wrong or slower",
                evidence=(f"The code could not be checked, because {reason}.",),
                origin="model",
                checked=False,
                old_text=region.source.text,
                edits=candidate.edits(region),
            )
            return
        except (client.NoAnswer, Refused) as reason:
            refusal = str(reason)
        if not edits or edits not in refusals:
            refusals[edits] = refusal
            outcome.refusals.append(Refusal("model", refusal))
        messages += [{"role": "assistant", "content": answer}, {"role": "user", "content": prompt.objection(refusal)}]
