"""The worklist as a person reads it. It shows nothing of another reader's work."""

from contextlib import suppress

from RadiomicsGSPLib.core.errors import InputError
from RadiomicsGSPLib.core.text import listing

from ..scene.table import flag_title
from ..scene.words import tr as _
from .folder import Status, Worklist


def headings() -> list[str]:
    return [_("Patient"), _("Date"), _("State"), _("Lesions"), _("Flags"), _("In tables")]


def rows(worklist: Worklist, flags: dict[str, str]) -> list[list[str]]:
    found = []
    for each in worklist.examinations:
        status = worklist.statuses[each.key]
        work = status.draft or status.saved
        doubts = flags.get(each.key, "") if status.is_done else ""
        when = each.when if each.order else ""
        lesions = str(work.lesions) if work else ""
        found.append([each.patient_id or each.patient, when, _state(status), lesions, doubts, each.patient])
    return found


def _state(status: Status) -> str:
    if status.saved:
        return _("changed, not saved") if status.draft else _("done")
    return _("begun") if status.draft else _("to do")


def summary(worklist: Worklist) -> str:
    done = sum(status.is_done for status in worklist.statuses.values())
    text = _("{reader}: {done} of {all} done.").format(reader=worklist.reader, done=done, all=len(worklist.statuses))
    if left_out := worklist.roster.left_out:
        text += " " + _("Without a usable scan: {patients}.").format(patients=listing(left_out))
    return text


def flags_of(worklist: Worklist) -> dict[str, str]:
    """The doubts in the table, by the examinations' keys."""
    from RadiomicsGSPLib.io.tables import read_table

    found: dict[tuple[str, str], dict[str, None]] = {}
    with suppress(InputError):  # there is no table yet, or the user has changed it
        for row in read_table(worklist.table, required=("patient", "timepoint", "status", "flags")).rows:
            if row.get("exclude"):
                continue
            titles = map(flag_title, row["flags"].split()) if row["status"] == "ok" else [_("failed")]
            found.setdefault((row["patient"], row["timepoint"]), {}).update(dict.fromkeys(titles))
    return {
        each.key: ", ".join(found.get((each.patient, str(worklist.roster.timepoint(each))), ()))
        for each in worklist.examinations
    }
