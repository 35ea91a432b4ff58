//! One participant as they stand now. An action changes a [`Case`] in memory, and saving stores the difference.

use anyhow::{Context, Result, ensure};
use chrono::NaiveDate;
use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::details::vocabulary;
use super::{Details, Key, Rules};
use crate::protocol::{
    Answers, Eligibility, FormId, Levels, OtherVisits, Placement, Protocol, Scope, VisitId,
};
use crate::store::{AllocationRow, FactRow, RecordRow, StoredCase};

#[derive(Clone, Debug)]
pub struct Case {
    pub key: Key,
    pub id: CompactString,
    pub site: CompactString,
    /// Sent by the site that owns it, and never changed here.
    pub pooled: bool,
    pub interviews: Vec<Interview>,
    pub allocation: Option<Allocation>,
    pub details: Details,
    /// What the baseline answers decide. Saving brings both up to date.
    pub eligibility: Eligibility,
    pub placement: Placement,
    /// History as it was read. None for someone new, and in a masked copy.
    pub(super) stored: Option<StoredCase>,
}

/// A visit's forms that do not repeat, or else one instance of one form that does.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Interview {
    pub visit: VisitId,
    /// 0 for the forms that do not repeat.
    pub instance: u32,
    /// The forms that have a record.
    pub forms: Vec<FormId>,
    pub date: Option<NaiveDate>,
    /// Who gave it, if it was typed up from paper.
    pub interviewer: Option<CompactString>,
    pub answers: Answers,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Allocation {
    /// None for a user who may not see it.
    pub arm: Option<CompactString>,
    /// As randomized, whatever has been corrected since.
    pub stratum: CompactString,
    pub levels: Levels,
    pub sequence: Option<u32>,
    pub origin: AllocationOrigin,
    pub date: Option<NaiveDate>,
}

vocabulary!(AllocationOrigin { Drawn = "drawn", Paper = "paper", Imported = "imported" });

/// The rows that saving a case adds to history.
#[derive(Default)]
pub(super) struct Additions {
    pub records: Vec<RecordRow>,
    pub facts: Vec<FactRow>,
    pub allocation: Option<AllocationRow>,
}

impl OtherVisits for Case {
    fn at(&self, visit: VisitId) -> Option<&Answers> {
        self.interview(visit).map(|interview| &interview.answers)
    }
}

impl Interview {
    /// Whether the visit took place. Screening alone is not a baseline.
    pub fn was_held(&self, protocol: &Protocol) -> bool {
        let counts = |&form| Some(form) != protocol.screening && protocol.shows_attendance(self.visit, form);
        self.forms.iter().any(counts) || protocol.baseline().forms == self.forms
    }
}

impl Case {
    pub fn new(key: Key, id: &str, site: &str) -> Self {
        Self {
            key,
            id: id.into(),
            site: site.into(),
            pooled: false,
            interviews: Vec::new(),
            allocation: None,
            details: Details::default(),
            eligibility: Eligibility::Undecided(Vec::new()),
            placement: Placement::NoGroups,
            stored: None,
        }
    }

    /// Reads the latest version of everything. [`Rules::open`] also works out what follows from it.
    pub(super) fn decode(stored: StoredCase, protocol: &Protocol) -> Result<Self> {
        let mut case = Self { pooled: stored.pooled, ..Self::new(stored.key, &stored.id, &stored.site) };
        for record in latest(&stored.records) {
            let visit = protocol.visits().find(|visit| visit.name == record.visit);
            // A site on another version of the protocol may send what this one lacks.
            let Some((visit, form)) = visit.zip(protocol.dictionary.find_form(&record.form)) else {
                continue;
            };
            let interview = case.holder_of(visit.id, form.id, record.instance);
            interview.date = interview.date.max(record.date);
            interview.interviewer = record.interviewer.clone().or(interview.interviewer.take());
            protocol.dictionary.decode(&record.answers, &mut interview.answers)?;
        }
        case.interviews.sort_by_key(|interview| (interview.visit, interview.instance));
        case.allocation = stored.allocation.as_ref().map(Allocation::decode).transpose()?;
        case.details =
            Details::load(&stored.facts).with_context(|| format!("Could not read {}", stored.id))?;
        case.stored = Some(stored);
        Ok(case)
    }

    /// The forms of a visit that do not repeat.
    pub fn interview(&self, visit: VisitId) -> Option<&Interview> {
        self.interviews.iter().find(|interview| interview.visit == visit && interview.instance == 0)
    }

    /// The interview that has, or would have, this record.
    pub fn find(&self, visit: VisitId, form: FormId, instance: u32) -> Option<&Interview> {
        self.position(visit, form, instance).map(|at| &self.interviews[at])
    }

    fn position(&self, visit: VisitId, form: FormId, instance: u32) -> Option<usize> {
        self.interviews.iter().position(|interview| {
            (interview.visit, interview.instance) == (visit, instance)
                && (instance == 0 || interview.forms.contains(&form))
        })
    }

    /// As [`Self::find`], adding the interview or the form if it is missing.
    pub fn holder_of(&mut self, visit: VisitId, form: FormId, instance: u32) -> &mut Interview {
        let at = self.position(visit, form, instance).unwrap_or_else(|| {
            self.interviews.push(Interview { visit, instance, ..Interview::default() });
            self.interviews.len() - 1
        });
        let interview = &mut self.interviews[at];
        if !interview.forms.contains(&form) {
            interview.forms.push(form);
        }
        interview
    }

    pub fn baseline(&self) -> &Answers {
        static NONE: Answers = Answers::new();
        self.at(VisitId::BASELINE).unwrap_or(&NONE)
    }

    /// For reading one visit's answers in the light of the others.
    pub fn scope<'a>(&'a self, protocol: &'a Protocol, visit: VisitId) -> Scope<'a> {
        protocol.scope(visit, self.interview(visit).and_then(|interview| interview.date)).with(self)
    }

    pub fn arm(&self) -> Option<&str> {
        self.allocation.as_ref()?.arm.as_deref()
    }

    /// Refuses anything that needs the person to be taking part still.
    pub(super) fn require_active(&self) -> Result<()> {
        match self.details.ending {
            Some(ending) => anyhow::bail!("{} has {}, on {}.", self.id, ending.kind.deed(), ending.date),
            None => Ok(()),
        }
    }

    pub(super) fn additions(&self, rules: &Rules) -> Result<Additions> {
        let nothing = StoredCase::default();
        let (stored, protocol) = (self.stored.as_ref().unwrap_or(&nothing), &rules.protocol);
        let mut additions = Additions { facts: self.details.changes(&stored.facts)?, ..Additions::default() };
        for interview in &self.interviews {
            for &form in &interview.forms {
                let mut row = RecordRow {
                    visit: protocol.visit(interview.visit).name.as_str().into(),
                    form: protocol.dictionary.form(form).name.as_str().into(),
                    instance: interview.instance,
                    version: 1,
                    protocol: rules.version,
                    date: interview.date,
                    interviewer: interview.interviewer.clone(),
                    answers: protocol.dictionary.encode(form, &interview.answers),
                    ..RecordRow::default()
                };
                if let Some(old) = stored.records.iter().rev().find(|old| old.is_version_of(&row)) {
                    let is_as_dated = (old.date, &old.interviewer) == (row.date, &row.interviewer);
                    if is_as_dated && same_answers(protocol, form, &old.answers, &row.answers)? {
                        continue;
                    }
                    row.version = old.version + 1;
                }
                additions.records.push(row);
            }
        }
        match (&stored.allocation, &self.allocation) {
            (None, Some(allocation)) => additions.allocation = Some(allocation.encode(rules)?),
            (Some(old), now) => {
                ensure!(now.as_ref() == Some(&Allocation::decode(old)?), "{} is already randomized.", self.id)
            }
            (None, None) => {}
        }
        Ok(additions)
    }
}

/// The current version of each record, given all of them in order.
pub(super) fn latest(records: &[RecordRow]) -> impl Iterator<Item = &RecordRow> {
    records.chunk_by(RecordRow::is_version_of).filter_map(<[_]>::last)
}

/// An amendment may have reordered the fields since the old answers were stored.
fn same_answers(protocol: &Protocol, form: FormId, old: &str, new: &str) -> Result<bool> {
    if old == new {
        return Ok(true);
    }
    let mut answers = Answers::new();
    protocol.dictionary.decode(old, &mut answers)?;
    Ok(protocol.dictionary.encode(form, &answers) == new)
}

impl Allocation {
    pub(super) fn decode(row: &AllocationRow) -> Result<Self> {
        Ok(Self {
            arm: Some(row.arm.clone()),
            stratum: row.stratum.clone(),
            levels: serde_json::from_str(&row.levels)?,
            sequence: row.sequence,
            origin: row.origin.parse()?,
            date: row.date,
        })
    }

    fn encode(&self, rules: &Rules) -> Result<AllocationRow> {
        Ok(AllocationRow {
            protocol: rules.version,
            scheme: rules.scheme_identity.clone(),
            levels: serde_json::to_string(&self.levels)?,
            stratum: self.stratum.clone(),
            sequence: self.sequence,
            arm: self.arm.clone().context("An allocation needs an arm.")?,
            origin: self.origin.name().into(),
            date: self.date,
            ..AllocationRow::default()
        })
    }
}
