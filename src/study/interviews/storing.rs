//! Whether an interview may be given, and what storing it does to a case.

use anyhow::{Context, Result, bail, ensure};
use chrono::NaiveDate;

use super::{EditedMeanwhile, NeedsReason, Saved};
use crate::protocol::{Answers, FormId, Protocol, VisitId};
use crate::study::change::Change;
use crate::study::{AppointmentState, Case, HoldKind, Stage, Summary};

pub(super) fn next_instance(case: &Case, visit: VisitId, form: FormId) -> u32 {
    let instances = case.interviews.iter().filter(|held| held.visit == visit && held.forms.contains(&form));
    instances.map(|held| held.instance).max().unwrap_or(0) + 1
}

/// Refuses an interview that must not be given, on `date` if that is known. An adverse event is always taken.
pub(super) fn may_begin(
    case: &Case,
    protocol: &Protocol,
    visit: VisitId,
    forms: &[FormId],
    date: Option<NaiveDate>,
) -> Result<()> {
    let (id, details) = (&case.id, &case.details);
    ensure!(!case.pooled, "{id} belongs to site {}, and can be changed only there.", case.site);
    if is_event(protocol, forms) {
        return Ok(());
    }
    if details.withdrew_data() {
        case.require_active()?;
    }
    let is_screening = protocol.screening.is_some_and(|form| forms == [form]);
    match case.stage(protocol) {
        _ if is_screening => {}
        Stage::Screening => bail!("{id} has not been screened. Do that first."),
        Stage::Consent | Stage::Declined(_) => {
            bail!("{id} has not consented. Record that first.")
        }
        Stage::Ineligible(reasons) => bail!("{id} is not eligible: {}.", reasons.join("; ")),
        Stage::Locator | Stage::Baseline if visit != VisitId::BASELINE => {
            bail!("{id} has had no baseline yet.")
        }
        _ => {}
    }
    ensure!(protocol.visit(visit).is_for(case.arm()), "That visit is not part of the schedule of {id}.");
    date.map_or(Ok(()), |date| may_be_given_on(case, protocol, forms, date))
}

fn is_event(protocol: &Protocol, forms: &[FormId]) -> bool {
    protocol.adverse_events.as_ref().is_some_and(|events| forms == [events.form])
}

pub(super) fn may_be_given_on(
    case: &Case,
    protocol: &Protocol,
    forms: &[FormId],
    date: NaiveDate,
) -> Result<()> {
    let (id, details) = (&case.id, &case.details);
    if is_event(protocol, forms) {
        return Ok(());
    }
    if details.ending.is_some_and(|ending| date > ending.date) {
        case.require_active()?;
    }
    let in_custody = details.hold.is_some_and(|hold| hold.kind == HoldKind::Jail && hold.covers(date));
    ensure!(
        !in_custody || protocol.custody_interviews,
        "{id} is in custody, where the protocol allows no interview."
    );
    Ok(())
}

/// Applies what the draft changed, and nothing else, to the case as it stands now.
pub(super) fn merge(case: &mut Case, change: &mut Change, saved: &Saved) -> Result<Vec<String>> {
    let protocol = &change.rules.protocol;
    let dictionary = &protocol.dictionary;
    let visit = protocol.need_visit(&saved.visit)?;
    let forms =
        saved.forms.iter().map(|name| Ok(dictionary.need_form(name)?.id)).collect::<Result<Vec<_>>>()?;
    let first = *forms.first().context("There is no form to save.")?;
    let instance = saved.instance.unwrap_or_else(|| next_instance(case, visit.id, first));
    let (mut mine, mut base) = (Answers::new(), Answers::new());
    dictionary.decode(&saved.answers, &mut mine)?;
    dictionary.decode(&saved.base, &mut base)?;
    let stored = case.find(visit.id, first, instance).cloned().unwrap_or_default();
    let is_new = !forms.iter().any(|form| stored.forms.contains(form));
    if is_new {
        may_begin(case, protocol, visit.id, &forms, saved.date)?;
    }
    let (mut answers, mut clashes, mut corrected, mut notes) =
        (stored.answers.clone(), vec![], vec![], vec![]);
    let mut is_shared = false;
    for field in forms.iter().flat_map(|&form| dictionary.fields_of(form)) {
        let (mine, base, theirs) = (&mine[field.id], &base[field.id], &stored.answers[field.id]);
        if mine == base || mine == theirs {
            is_shared |= mine != theirs && field.is_asked() && !field.unblinding;
            continue;
        }
        if (theirs.is_given() || base.is_given() && theirs != base) && field.is_asked() {
            if theirs == base { &mut corrected } else { &mut clashes }.push(field.name.as_str());
        }
        answers[field.id] = mine.clone();
    }
    let mut date = saved.date;
    let their_date = stored.date.filter(|_| !is_new || stored.was_held(protocol));
    if their_date.is_some() && their_date != date {
        if date == saved.base_date {
            (date, is_shared) = (their_date, true);
        } else {
            if their_date == saved.base_date { &mut corrected } else { &mut clashes }.push("the date");
        }
    }
    ensure!(clashes.is_empty(), EditedMeanwhile(clashes.join(", ")));
    ensure!(corrected.is_empty() || !change.writer.reason.is_empty(), NeedsReason(corrected.join(", ")));
    if is_shared {
        notes.push(
            "Someone else changed other answers while you had this open. Both sets of changes are kept."
                .into(),
        );
    }
    check_order(case, protocol, visit.id, instance, date)?;
    // Other forms of the visit may branch on these answers, or calculate from them.
    let settled: Vec<_> = stored.forms.iter().chain(&forms).copied().collect();
    let scope = protocol.scope(visit.id, date).with(case);
    scope.resettle(&settled, &stored.answers, &mut answers);
    let started = forms.iter().copied().filter(|&form| {
        dictionary.fields_of(form).any(|field| field.is_asked() && answers[field.id].is_given())
    });
    let kept: Vec<_> = started.chain(stored.forms.iter().copied()).collect();
    ensure!(
        !kept.is_empty() && (!is_new || kept.len() > stored.forms.len()),
        "Nothing has been answered yet."
    );
    for form in kept {
        let interview = case.holder_of(visit.id, form, instance);
        (interview.date, interview.interviewer) = (date, saved.interviewer.clone());
        interview.answers = answers.clone();
    }
    if is_new && forms.iter().any(|&form| protocol.shows_attendance(visit.id, form)) {
        notes.extend(attend(case, change, visit.id, date));
    }
    Ok(notes)
}

fn check_order(
    case: &Case,
    protocol: &Protocol,
    visit: VisitId,
    instance: u32,
    date: Option<NaiveDate>,
) -> Result<()> {
    let Some(date) = date.filter(|_| instance == 0) else { return Ok(()) };
    for other in case.interviews.iter().filter(|other| other.instance == 0 && other.visit != visit) {
        let Some(held) = other.date else { continue };
        let is_timed = |visit| protocol.visit(visit).timing.is_some();
        if other.visit == VisitId::BASELINE && is_timed(visit) {
            ensure!(date >= held, "{date} is before the baseline, on {held}.");
        } else if visit == VisitId::BASELINE
            && is_timed(other.visit)
            && !protocol.visit(other.visit).unblinding
        {
            ensure!(date <= held, "{date} is after a follow-up, on {held}.");
        }
    }
    Ok(())
}

/// Marks the visit's appointment as kept, and logs a deviation if it fell outside its window.
fn attend(case: &mut Case, change: &mut Change, visit: VisitId, date: Option<NaiveDate>) -> Option<String> {
    let (visit, date) = (change.rules.protocol.visit(visit), date?);
    for booking in
        case.details.appointments.iter_mut().filter(|booking| booking.state == AppointmentState::Booked)
    {
        if booking.visit.as_ref().map_or(booking.date == date, |booked| *booked == visit.name) {
            booking.state =
                if booking.date == date { AppointmentState::Kept } else { AppointmentState::Cancelled };
        }
    }
    let window =
        Summary::of(case, &change.rules.protocol).window(visit).filter(|window| !window.contains(date))?;
    change.writer.detail = format!("Deviation: outside the window of {} to {}", window.opens, window.closes);
    Some(format!(
        "It is outside its window, {} to {}, and is recorded as a deviation.",
        window.opens, window.closes
    ))
}
