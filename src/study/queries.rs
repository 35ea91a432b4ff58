//! Questions about the data: those that open and close themselves, and those raised by hand.

use anyhow::{Context, Result, ensure};
use chrono::NaiveDate;
use compact_str::CompactString;

use super::{Case, Filter, Interview, Permission, Query, Study};
use crate::protocol::{Answer, Field, Protocol};

/// An open query.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub id: CompactString,
    /// Within the participant. One that opened itself has none, and closes when the answer is mended.
    pub number: Option<u32>,
    pub visit: Option<CompactString>,
    pub field: Option<CompactString>,
    pub since: Option<NaiveDate>,
    pub text: String,
}

/// Each answer that is wrong on its face. The text never quotes it, since it may be a sensitive one.
fn faults<'a>(
    case: &'a Case,
    protocol: &'a Protocol,
) -> impl Iterator<Item = (&'a Interview, &'a Field, String)> {
    case.interviews.iter().flat_map(move |interview| {
        let (scope, answers) =
            (protocol.scope(interview.visit, interview.date).with(case), &interview.answers);
        let fields = interview.forms.iter().flat_map(|&form| protocol.dictionary.fields_of(form));
        fields.filter_map(move |field| {
            let fault = match &answers[field.id] {
                Answer::Invalid(_) => format!("Not valid. Expected {}.", field.expected()),
                Answer::Blank if case.details.erased.is_some() && super::identifies(protocol, field) => {
                    return None;
                }
                Answer::Blank if field.required && field.is_asked() && scope.is_shown(field.id, answers) => {
                    "Required, and not answered.".into()
                }
                Answer::Value(value)
                    if !matches!(value.as_str(), "" | "0")
                        && field.is_asked()
                        && !scope.is_shown(field.id, answers) =>
                {
                    "Answered, though the other answers skip it.".into()
                }
                Answer::Value(_) => scope.breach(field.id, answers)?,
                _ => return None,
            };
            Some((interview, field, fault))
        })
    })
}

pub(super) fn any(case: &Case, protocol: &Protocol) -> bool {
    case.details.queries.iter().any(|query| query.answer.is_none()) || faults(case, protocol).next().is_some()
}

impl Study {
    pub fn queries_of(&self, case: &Case) -> Vec<Finding> {
        let protocol = self.protocol();
        let shown = faults(case, protocol).filter(|(_, field, _)| self.mask.shows_field(field));
        let automatic = shown.map(|(interview, field, text)| Finding {
            id: case.id.clone(),
            number: None,
            visit: Some(protocol.visit(interview.visit).name.as_str().into()),
            field: Some(field.name.as_str().into()),
            since: interview.date,
            text,
        });
        let raised = case.details.queries.iter().zip(1..).filter(|(query, _)| query.answer.is_none());
        let raised = raised.map(|(query, number)| Finding {
            id: case.id.clone(),
            number: Some(number),
            visit: query.visit.clone(),
            field: query.field.clone(),
            since: Some(query.date),
            text: query.text.clone(),
        });
        raised.chain(automatic).collect()
    }

    /// By ID.
    pub fn open_queries(&self, filter: &Filter) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        let people =
            self.roster()?.iter().filter(|person| person.care.as_ref().is_some_and(|care| care.has_queries));
        self.each_case(people.filter(|person| filter.admits(person)), |case| {
            findings.extend(self.queries_of(&case))
        })?;
        Ok(findings)
    }

    /// Returns its number.
    pub fn raise_query(
        &mut self,
        id: &str,
        visit: Option<&str>,
        field: Option<&str>,
        text: &str,
    ) -> Result<usize> {
        let protocol = self.protocol().clone();
        let visit =
            visit.map(|name| protocol.need_visit(name)).transpose()?.map(|visit| visit.name.as_str().into());
        let field =
            field.map(|name| protocol.dictionary.need(name)).transpose()?.map(|f| f.name.as_str().into());
        self.edit(Permission::Query, "raise query", id, "", |case, change| {
            let (date, by) = (change.today, change.user.into());
            case.details.queries.push(Query { date, by, visit, field, text: text.into(), answer: None });
            Ok(case.details.queries.len())
        })
    }

    pub fn close_query(&mut self, id: &str, number: usize, answer: &str) -> Result<()> {
        self.edit(Permission::Query, "close query", id, "", |case, _| {
            let query = case.details.queries.get_mut(number.wrapping_sub(1));
            let query = query.with_context(|| format!("{} has no query {number}.", case.id))?;
            ensure!(query.answer.is_none(), "That query is already closed.");
            query.answer = Some(answer.into());
            Ok(())
        })
    }
}
