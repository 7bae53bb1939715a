"""Errors and warnings as an editor says them: the cause first, then a remedy that can be had there, with its button."""

import itertools
import re
from pathlib import Path
from typing import NamedTuple

import msgspec

from heatline.errors import HeatlineError, Notice
from heatline.lsp.messages import Button, Command, Place
from heatline.profiles.model import Profile
from heatline.profiles.outcome import describe_exit, program_name
from heatline.source.paths import is_absolute


class Note(NamedTuple):
    text: str
    buttons: tuple[Button, ...] = ()


def open_setting(name: str) -> Button:
    return Button("Open Setting", "workbench.action.openSettings", f"heatline.{name}")


SHOW_LOG = Button("Show Log", "heatline.showLog")
SHOW_NOTES = Button("Show All Notes", "heatline.hotSpots.focus")
_SHOW_HOT_SPOTS = Button("Show Hot Spots", "heatline.hotSpots.focus")
SHOW_OUTPUT = Button("Show Output", "heatline.showOutput")
_CHOOSE_INTERPRETER = Button("Choose Interpreter", "heatline.chooseInterpreter")
_CHOOSE_PROGRAM = Button("Profile…", "heatline.profile")
_PROFILE_AGAIN = Button("Profile Again", "heatline.profileAgain")
_OTHER_PYTHON = Note("choose another interpreter", (_CHOOSE_INTERPRETER,))
_OTHER_FILE = Note("", (Button("Open Profile…", "heatline.openProfile"),))

# By the code of an error or a notice. The text is added to whatever remedy is left of its own.
_REMEDIES = {
    "bad-endpoint": Note("", (open_setting("endpoint"),)),
    "busy": Note("", (Button("Stop Profiling", "heatline.stop"),)),
    "cannot-start": Note("", (SHOW_OUTPUT,)),
    "damaged": _OTHER_FILE,
    "file-gone": Note("", (_PROFILE_AGAIN,)),
    "gpu-time-cut-short": Note("the setting heatline.noGpu leaves CUPTI to that profiler", (open_setting("noGpu"),)),
    "isolated": Note("", (Button("Open launch.json", "workbench.action.debug.configure"),)),
    "model-refused": Note("", (Button("Set API Key…", "heatline.setKey"), open_setting("model"))),
    "model-unreachable": Note("", (open_setting("endpoint"),)),
    "mostly-paused": Note("use Resume Profiling, or turn off heatline.startPaused", (open_setting("startPaused"),)),
    "no-earlier-run": Note("", (_PROFILE_AGAIN, Button("Compare with…", "heatline.compareWith"))),
    "no-folder": Note("", (open_setting("cwd"),)),
    "no-gpu-memory": Note("turn off the setting heatline.cpuOnly", (open_setting("cpuOnly"),)),
    "no-hot-spots": Note("", (Button("Choose Metric…", "heatline.chooseMetric"),)),
    "no-interpreter": _OTHER_PYTHON,
    "no-model": Note("", (open_setting("model"),)),
    "no-module": Note("install it there, or choose another interpreter", (_CHOOSE_INTERPRETER,)),
    "no-native-recorder": Note("", (_CHOOSE_INTERPRETER,)),
    "no-own-samples": Note("the setting heatline.profileAll takes in other code", (open_setting("profileAll"),)),
    "no-profile": Note("", (_CHOOSE_PROGRAM,)),
    "not-found": Note("", (_CHOOSE_PROGRAM,)),
    "old-interpreter": _OTHER_PYTHON,
    "out-of-date": Note("", (Button("Optimise Again", "heatline.optimiseAgain"),)),
    "profiler-killed": Note("", (_PROFILE_AGAIN,)),
    "program-failed": Note("", (SHOW_OUTPUT,)),
    "source-changed": Note("", (_PROFILE_AGAIN,)),
    "unknown-format": _OTHER_FILE,
    "unsaved-changes": Note("", (Button("Save All", "workbench.action.files.saveAll"),)),
}
_CLAUSE_END = re.compile(r"(?<=[.;]) ")
_OWN_COMMAND, _FLAG = re.compile(r"`heatline \w"), re.compile(r"(?<![\w/-])(--[a-z]|-[mo]\b)")
_OTHER_TOOL = re.compile(r"\b(pip|conda|msprof|AOE|py-spy)\b")


def without_terminal_advice(text: str) -> str:
    """The core words its remedies for the command line. The first clause is the cause, and always stays."""
    text = text.replace("with --retainers", "with the setting heatline.retainers")
    cause, *rest = _CLAUSE_END.split(text)
    shorter = " ".join([cause, *itertools.filterfalse(_is_for_terminal, rest)])
    return shorter if shorter == text else shorter.rstrip(".;") + ("." if text.endswith(".") else "")


def _is_for_terminal(clause: str) -> bool:
    return bool(_OWN_COMMAND.search(clause) or (_FLAG.search(clause) and not _OTHER_TOOL.search(clause)))


def sentence(text: str) -> str:
    """A file's name at the start keeps its case."""
    is_word = re.match(r"[a-z]+\b(?![./_-])", text)
    return (text[0].upper() + text[1:] if is_word else text) + ("" if text.endswith((".", "?", "…")) else ".")


def of_error(error: HeatlineError) -> Note:
    return of_notice(Notice(error.code, str(error)))


def of_notice(notice: Notice) -> Note:
    text, remedy = without_terminal_advice(notice.message), _REMEDIES.get(notice.code, Note(""))
    if remedy.text:
        text += f" {sentence(remedy.text)}" if text.endswith(".") else f"; {remedy.text}"
    return Note(text, remedy.buttons)


def of_run(profile: Profile, notices: list[Notice], *, is_shown: bool = True) -> list[Note]:
    """A bad ending comes first. Only the lines of a shown profile are followed through edits."""
    name = program_name(profile)
    notes = [of_notice(each) for each in notices if not (profile.error and each.code == "program-failed")]
    if error := profile.error:
        place = Place(error.file, error.line) if error.file and is_absolute(error.file) else None
        to_line = (
            [Button("Go to Line", Command.SHOW_PLACE if is_shown else "heatline.goToLine", msgspec.to_builtins(place))]
            if place
            else []
        )
        remedy = _CHOOSE_INTERPRETER if error.name.startswith("ModuleNotFoundError") else SHOW_OUTPUT
        ending = f"{name} ended with exit status {profile.exit_code}."
        notes.insert(0, Note(f"{short_error(profile)}. {ending}", (*to_line, remedy)))
    elif profile.exit_code is None and not profile.origin:
        notes.insert(0, Note(f"{name} {describe_exit(profile)}, so the profile may stop early."))
    elif profile.exit_code and not profile.warnings:  # the recorder warns of a failure itself
        notes.insert(0, Note(f"{name} {describe_exit(profile)}."))
    return notes


def of_cold_lines(cause: str) -> Note:
    return Note(f"{cause} So your own lines show little.", (_SHOW_HOT_SPOTS,))


def short_error(profile: Profile) -> str | None:
    error = profile.error
    return str(msgspec.structs.replace(error, file=error.file and Path(error.file).name)) if error else None
