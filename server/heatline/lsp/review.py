"""Show what the optimiser found, and apply it if the user says so."""

import asyncio
import difflib
import tempfile
import uuid
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types

from heatline.errors import HeatlineError
from heatline.lsp import wording
from heatline.lsp.client import Client, visible
from heatline.lsp.display import Display
from heatline.lsp.messages import Notification, Proposal, RunRequest
from heatline.lsp.runner import Runner
from heatline.present import rewrites
from heatline.rewrite.applying import joined_edits
from heatline.rewrite.interface import Launch, Outcome, Rewrite, Supervisor, apply_edits

_APPLY, _APPLY_SHORT = "Apply", "Apply Short Form"
_SHOW_SHORT, _SHOW_GUARDED = "Show Short Form", "Show Guarded Form"
_TRY_NUMBA = "Try with Numba"
_PROFILE_AGAIN = "Profile Again"
_UNCHECKED = "Unchecked"


class _Offer(NamedTuple):
    file: str
    rewrite: Rewrite
    launch: Launch


class Review:
    def __init__(self, client: Client, display: Display, runner: Runner) -> None:
        self._client = client
        self._display = display
        self._runner = runner
        self._offers: dict[str, _Offer] = {}  # by the proposal's id
        self._applying: dict[str, asyncio.Task[None]] = {}

    async def present(self, outcome: Outcome, rewrite: Rewrite, launch: Launch, profiled: RunRequest) -> None:
        proposal = self._propose(outcome, rewrites.with_needs(rewrite, launch.python), launch)
        if self._client.options.reviews:
            self._client.notify(Notification.PROPOSAL, proposal)
        elif chosen := await self._choose(proposal, Path(outcome.file)):
            await self.apply(chosen.id)
            await self._offer_profile(outcome.file, profiled)

    async def explain(self, outcomes: list[Outcome], launch: Launch, *, has_model: bool) -> bool:
        """Say why there is no rewrite. Returns whether the user wants to try again with a temporary copy of Numba."""
        refusals = rewrites.ordered((refusal for each in outcomes for refusal in each.refusals), launch.python)
        reasons = rewrites.reasons(refusals) or ["There is no statement here that could be rewritten."]
        text = visible(" ".join(["no checked rewrite was found.", *map(wording.without_terminal_advice, reasons)]))
        if rewrites.wants_numba(refusals):
            text += " Heatline can first check the gain with a temporary copy, which it downloads."
            return await self._client.ask(text, _TRY_NUMBA, kind=types.MessageType.Warning) == _TRY_NUMBA
        if has_model:
            self._client.tell(text, types.MessageType.Warning)
        else:
            hint = "No model is named, so only the rules were tried."
            self._client.tell(f"{text} {hint}", types.MessageType.Warning, wording.open_setting("model"))
        return False

    async def apply(self, proposal_id: str) -> bool:
        """A double click asks twice, and applies it once."""
        if (applying := self._applying.get(proposal_id)) is None or applying.done():
            applying = self._applying[proposal_id] = asyncio.create_task(self._apply(proposal_id))
        await applying
        return True

    async def _apply(self, proposal_id: str) -> None:
        if proposal_id not in self._offers:
            raise HeatlineError("superseded", "that rewrite is no longer on offer", "optimise the code again")
        file, rewrite, launch = self._offers[proposal_id]
        if not rewrite.checked:
            raise HeatlineError(
                "unchecked-rewrite", "an unchecked suggestion is never applied", "copy what you want from its diff"
            )
        if rewrite.needs:
            await asyncio.to_thread(_check_installed, rewrite.needs, launch)
        document, name = self._display.document_of(file), Path(file).name
        if document.text == apply_edits(rewrite.old_text, rewrite.edits):
            return
        if document.text != rewrite.old_text:
            raise HeatlineError(
                "out-of-date", f"{name} has changed since the rewrite was checked", "undo that, or optimise again"
            )
        edits = [document.replace_lines(edit.start, edit.stop, edit.lines) for edit in joined_edits(rewrite.edits)]
        version = document.version if document.uri in self._display.documents else None
        if not await self._client.apply_edits("Heatline: apply rewrite", document.uri, version, edits):
            raise HeatlineError(
                "cannot-write", f"the editor did not apply the rewrite to {name}", "check that the file can be edited"
            )

    def _propose(self, outcome: Outcome, rewrite: Rewrite, launch: Launch) -> Proposal:
        is_labelled = rewrite.checked or _UNCHECKED.lower() in rewrite.headline.lower()
        refused = [f"Tried before: {each.reason.rstrip('.')}." for each in outcome.refusals if each.origin == "model"]
        proposal = Proposal(
            id=str(uuid.uuid4()),
            uri=self._display.document_of(outcome.file).uri,
            headline=visible(rewrite.headline if is_labelled else f"{_UNCHECKED}: {rewrite.headline}"),
            evidence=[visible(wording.without_terminal_advice(each)) for each in (*rewrite.evidence, *refused)],
            checked=rewrite.checked,
            old_text=rewrite.old_text,
            new_text=apply_edits(rewrite.old_text, rewrite.edits),
            first_line=first_new_line(outcome, rewrite),
            short=self._propose(outcome, rewrite.short, launch) if rewrite.short else None,
        )
        self._offers[proposal.id] = _Offer(outcome.file, rewrite, launch)
        return proposal

    async def _choose(self, guarded: Proposal, file: Path) -> Proposal | None:
        """The form to apply, if any."""
        shown: Proposal | None = guarded
        while shown:
            choices = [_APPLY, *([_SHOW_SHORT] if shown.short else [])] if shown is guarded else []
            choices = choices or [_APPLY_SHORT, _SHOW_GUARDED]
            answer = await self._ask(shown, file, [*choices, "Discard"] if shown.checked else ["Close"])
            if answer in (_APPLY, _APPLY_SHORT):
                return shown
            shown = {_SHOW_SHORT: guarded.short, _SHOW_GUARDED: guarded}.get(answer or "")
        return None

    async def _ask(self, proposal: Proposal, file: Path, choices: list[str]) -> str | None:
        """Plain LSP has no diff view, so the diff is a private file for as long as the question is open."""
        old, new = proposal.old_text.split("\n"), proposal.new_text.split("\n")
        notes = [f"# {line}" for note in (proposal.headline, *proposal.evidence) for line in note.split("\n")]
        lines = [*notes, *difflib.unified_diff(old, new, file.name, file.name, lineterm="")]
        with tempfile.TemporaryDirectory(prefix="heatline-diff-") as folder:
            diff = Path(folder, f"{file.stem}.diff")
            diff.write_text("\n".join([*lines, ""]), encoding="utf-8", errors="replace")
            self._client.show_document(diff.as_uri())
            text = " ".join([f"{proposal.headline}.", *proposal.evidence, f"The diff is in {diff}"])
            return await self._client.ask(text, *choices)

    async def _offer_profile(self, file: str, profiled: RunRequest) -> None:
        text = "the rewrite is applied. Save the file, and profile again to see its effect."
        while await self._client.ask(text, _PROFILE_AGAIN) == _PROFILE_AGAIN:
            if self._display.is_saved(self._display.document_of(file)):
                self._runner.begin(profiled, in_terminal=False)
                return
            text = f"{Path(file).name} has unsaved changes; save it first."


def first_new_line(outcome: Outcome, rewrite: Rewrite) -> int:
    """Where the region's first change is in the new text; or, if the region stays as it is, the last change."""
    own = (each for each in rewrite.edits if each.stop >= outcome.first_line and each.start <= outcome.last_line)
    main = next(own, rewrite.edits[-1])
    return main.start + sum(edit.growth for edit in rewrite.edits[: rewrite.edits.index(main)])


def _check_installed(libraries: tuple[str, ...], launch: Launch) -> None:
    """The user may have installed them since the check."""
    from heatline.rewrite import overlay  # it loads the verifier

    if missing := sorted(set(libraries) - overlay.versions(launch, libraries, Supervisor()).keys()):
        raise HeatlineError(
            "missing-library",
            f"with this rewrite, the program would not start without {rewrites.names_of(missing)}",
            f"{rewrites.how_to_install(launch.python, missing)}, and then you can apply it",
        )
