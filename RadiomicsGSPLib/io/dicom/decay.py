"""How much of the injected activity was left at the moment that a PET's values refer to."""

from collections.abc import Sequence
from datetime import datetime, time

import numpy as np

from ...core.errors import InputError
from ...core.notes import Note, Option
from .facts import Facts
from .header import Header, Key, named, stating
from .reference_time import GIVE_SCAN_TIME, LONG_HALF_LIFE, REFERENCE_KEYS, reference_times, scan_length
from .times import DAY, HOUR, UNDATED, date_time, moment, typed

_TRACER = "RadiopharmaceuticalInformationSequence"
_START, _START_TIME = "RadiopharmaceuticalStartDateTime", "RadiopharmaceuticalStartTime"
DECAY_KEYS: tuple[Key, ...] = (_TRACER, "SeriesType", *REFERENCE_KEYS)
_MOST_HALF_LIVES = 10
_CLOCK_ERROR = 300
"""By how many seconds an injection may follow the start of a scan without any doubt."""
_INJECTION_TIME, _SCAN_TIME = Option("injection_time"), Option("scan_time")
_GIVE_INJECTION_TIME = Note("SUV needs it: give it with {option}.", code="needs_injection_time", option=_INJECTION_TIME)


def decayed_dose(headers: Sequence[Header], series: Sequence[Header], facts: Facts) -> np.ndarray:
    """In Bq, for each slice."""
    tracers = [tracer_of(header) for header in (headers[0], headers[-1])]
    correction = headers[0].text("DecayCorrection")
    dose = 1e6 * facts.quantity("dose", tracers, "RadionuclideTotalDose", megabecquerels)
    if correction not in ("ADMIN", "START", "NONE") and not facts.options.scan_time:
        raise headers[0].invalid("DecayCorrection", GIVE_SCAN_TIME)
    facts.record("decay_correction", correction, headers[0].named("DecayCorrection"))
    if correction == "ADMIN":
        return np.full(len(headers), dose)
    half_life = facts.quantity("half_life", tracers, "RadionuclideHalfLife")
    references = reference_times(headers, series, half_life, facts)
    first = min(references)
    uptake = _uptake(first, tracers, headers[0], half_life, facts)
    _check_uptake(uptake, headers, series, half_life, facts)
    elapsed = uptake + np.array([(reference - first).total_seconds() for reference in references])
    if elapsed.max() - uptake > 12 * HOUR:
        raise InputError(
            "The acquisition times of its slices lie more than 12 hours apart. Export the series again.",
            code="times_disagree",
        )
    facts.used["uptake_minutes"] = round(uptake / 60, 3)
    return dose * 0.5 ** (elapsed / half_life)


def megabecquerels(dose: float) -> float:
    """Headers should hold Bq, but some hold MBq."""
    return dose if dose < 1e4 else dose / 1e6


def tracer_of(header: Header) -> Header:
    """An enhanced frame says which of several tracers it shows; otherwise it is the first."""
    items, key = header.items(_TRACER) or [header], "RadiopharmaceuticalAgentNumber"
    if len(items) == 1 or not header.text(key):
        return items[0]
    for item in items:
        if item.number(key) == header.number(key):
            return item
    raise header.invalid(key)


def _check_uptake(
    uptake: float, headers: Sequence[Header], series: Sequence[Header], half_life: float, facts: Facts
) -> None:
    """A static scan waits for the tracer to be taken up; a dynamic one may start before the injection."""
    dynamic = len(series) > len(headers) or "DYNAMIC" in headers[0].text("SeriesType")
    if uptake < -_CLOCK_ERROR and not (dynamic and -uptake < scan_length(series)):
        raise InputError(
            "The injection at {time} (from {origin}) comes {minutes:.0f} min after the scan began, so the scan could "
            "not show it. Give the right time with {injection} or {scan}.",
            code="impossible_uptake_time",
            time=facts.used["injection_time"]["value"],
            origin=facts.used["injection_time"]["source"],
            minutes=-uptake / 60,
            injection=_INJECTION_TIME,
            scan=_SCAN_TIME,
        )
    shortest = -_CLOCK_ERROR if dynamic else min(300, half_life / 20)
    longest = min(4 * half_life, 7 * DAY if half_life >= LONG_HALF_LIFE else max(200 * 60, 1.5 * half_life))
    if not shortest <= uptake <= longest:
        facts.flag(
            "The uptake time of {uptake} is unusual. If it is wrong, give {option}.",
            "unusual_uptake_time",
            uptake=duration_text(uptake),
            option=_INJECTION_TIME,
        )


def duration_text(seconds: float) -> str:
    return f"{seconds / 60:.0f} min" if seconds < 2 * DAY else f"{seconds / DAY:.1f} days"


def _injection(scan: datetime, tracers: list[Header], header: Header, facts: Facts) -> tuple[datetime, bool, str]:
    """The moment, whether its date is known, and its source."""
    if facts.options.injection_time:
        return *typed("injection_time", facts.options.injection_time, scan), "user"
    dated = date_time(header.under([stating(tracers, _START)]), _START)  # the header has the time zone
    tracer = stating(tracers, _START_TIME)
    clock = moment(tracer, "RadiopharmaceuticalStart")
    if dated:
        if clock and 60 <= (dated - clock).seconds <= DAY - 60:
            facts.flag(
                "{tag} says {time:%H:%M}, but {other_tag} says {other_time:%H:%M}. The first was used; give {option} "
                "if it is wrong.",
                "two_injection_times",
                tag=named(_START),
                time=dated.time(),
                other_tag=named(_START_TIME),
                other_time=clock.time(),
                option=_INJECTION_TIME,
            )
        return dated, True, named(_START)
    if clock:
        return datetime.combine(scan.date(), clock.time()), False, named(_START_TIME)
    raise tracer.invalid(_START_TIME, _GIVE_INJECTION_TIME)


def _is_final(source: str, scan: datetime) -> bool:
    """A date that the user typed is not second-guessed, provided that the scan has a date at all."""
    return source == "user" and scan.date() > UNDATED.date()


def _uptake(scan: datetime, tracers: list[Header], header: Header, half_life: float, facts: Facts) -> float:
    """Seconds from injection to ``scan``. A dynamic scan may start a little before the injection."""
    injected, dated, source = _injection(scan, tracers, header, facts)
    facts.record("injection_time", f"{injected:%H:%M:%S}", source)
    seconds, longest = (scan - injected).total_seconds(), _MOST_HALF_LIVES * half_life
    if not (dated and (-HOUR <= seconds <= longest or _is_final(source, scan))):
        if half_life >= LONG_HALF_LIFE:
            raise InputError(
                "With a half-life of {hours:.3g} h, SUV needs the day of injection, but {tag} is missing or does not "
                "fit the scan's date. Give it as 'YYYY-MM-DD HH:MM' with {option}.",
                code="needs_injection_date",
                hours=half_life / HOUR,
                tag=named(_START),
                option=_INJECTION_TIME,
            )
        seconds = (seconds + HOUR) % DAY - HOUR
        if dated:
            facts.flag(
                "The dates of injection and scan do not fit together; their times of day were used.", "dates_disagree"
            )
    blanked = source != "user" and injected.time() == time() and seconds > 2 * HOUR
    if blanked or not -min(HOUR, longest) <= seconds <= longest:
        raise InputError(
            "An injection at {time:%H:%M:%S} (from {origin}) does not fit a scan {minutes:.0f} min later and a "
            "half-life of {half_life:.4g} min. Give the right time with {injection} or {scan}.",
            code="impossible_uptake_time",
            time=injected.time(),
            origin=source,
            minutes=seconds / 60,
            half_life=half_life / 60,
            injection=_INJECTION_TIME,
            scan=_SCAN_TIME,
        )
    return seconds
