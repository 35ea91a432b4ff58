//! Finding someone from a few letters or digits.

use anyhow::Result;
use compact_str::CompactString;
use rustc_hash::FxHashMap;

use super::spelling::{Closeness, Spelling, plain};
use super::{Study, Summary};

/// How well a word fits a term, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Whole,
    Start,
    Inside,
}

/// Everyone's names, IDs and phones in plain spelling, so that a key press only has to compare them.
pub(super) struct Index {
    names: Terms,
    ids: Terms,
    phones: Terms,
    people: usize,
}

#[derive(Default)]
struct Terms {
    /// Each term, followed by a space.
    text: String,
    /// Where each term ends in `text`.
    ends: Vec<u32>,
    /// A term, and the place in the roster of someone who has it.
    owners: Vec<(u32, u32)>,
}

impl Terms {
    fn add(&mut self, term: &str) -> u32 {
        self.text += &plain(term);
        self.ends.push(self.text.len() as u32);
        self.text.push(' ');
        self.ends.len() as u32 - 1
    }

    fn fits(&self, word: &str) -> Vec<Option<Fit>> {
        let (mut fits, mut term, mut start) = (vec![None; self.ends.len()], 0, 0);
        for at in memchr::memmem::find_iter(self.text.as_bytes(), word) {
            while self.ends[term] as usize <= at {
                (start, term) = (self.ends[term] as usize + 1, term + 1);
            }
            fits[term].get_or_insert(match at == start {
                true if at + word.len() == self.ends[term] as usize => Fit::Whole,
                true => Fit::Start,
                false => Fit::Inside,
            });
        }
        fits
    }

    /// Gives each person the best of their terms' `fits`, if that is better than what they have.
    fn improve(&self, best: &mut [Option<Fit>], fits: &[Option<Fit>]) {
        for &(term, person) in &self.owners {
            if let Some(fit) = fits[term as usize] {
                let best = &mut best[person as usize];
                *best = Some(best.map_or(fit, |best| best.min(fit)));
            }
        }
    }
}

impl Index {
    pub fn new(people: &[Summary]) -> Self {
        let ([mut names, mut ids, mut phones], mut known) = (<[Terms; 3]>::default(), FxHashMap::default());
        for (person, place) in people.iter().zip(0..) {
            for name in person.names() {
                let term = *known.entry(name).or_insert_with(|| names.add(name));
                names.owners.push((term, place));
            }
            let id = ids.add(&person.id);
            ids.owners.push((id, place));
            for phone in person.phones() {
                let term = phones.add(phone);
                phones.owners.push((term, place));
            }
        }
        Self { names, ids, phones, people: people.len() }
    }

    fn exactly(&self, word: &str) -> Vec<Option<Fit>> {
        let mut best = vec![None; self.people];
        for terms in [&self.names, &self.ids] {
            terms.improve(&mut best, &terms.fits(word));
        }
        if word.len() >= 3 && word.bytes().all(|byte| byte.is_ascii_digit()) {
            self.phones.improve(&mut best, &self.phones.fits(word));
        }
        best
    }

    fn nearly(&self, word: &str) -> Vec<Option<Fit>> {
        let (mut best, spelling) = (vec![None; self.people], Spelling::new(word));
        let fit = |name| (spelling.against_plain(name) >= Closeness::Close).then_some(Fit::Inside);
        self.names.improve(&mut best, &self.names.text.split_terminator(' ').map(fit).collect::<Vec<_>>());
        best
    }

    /// Those whom every word fits, the best first.
    fn find(&self, words: &[CompactString], judge: fn(&Self, &str) -> Vec<Option<Fit>>) -> Vec<usize> {
        let each: Vec<_> = words.iter().map(|word| judge(self, word)).collect();
        let mut ranks = vec![Vec::new(); 1 + words.len() * Fit::Inside as usize];
        for person in 0..self.people {
            if let Some(rank) = each.iter().map(|fits| Some(fits[person]? as usize)).sum::<Option<usize>>() {
                ranks[rank].push(person);
            }
        }
        ranks.concat()
    }
}

impl Summary {
    fn names(&self) -> impl Iterator<Item = &str> {
        let identity = &self.identity;
        [&identity.last_name, &identity.first_name]
            .into_iter()
            .chain(&identity.aliases)
            .map(CompactString::as_str)
    }

    pub(super) fn phones(&self) -> impl Iterator<Item = &str> {
        self.care
            .iter()
            .flat_map(|care| &care.phones)
            .chain([&self.identity.phone])
            .map(CompactString::as_str)
    }

    pub(super) fn is_found_like(&self, other: &Self) -> bool {
        self.names().eq(other.names()) && self.phones().eq(other.phones())
    }
}

impl Study {
    /// Indexes into the roster, the best match first. Every word must match, whatever its case or accents.
    /// If nobody matches, it is those whose names sound or are spelt nearly so.
    pub fn search(&self, text: &str) -> Result<Vec<usize>> {
        let roster = self.roster()?;
        let words: Vec<_> =
            text.split_whitespace().take(8).map(plain).filter(|word| !word.is_empty()).collect();
        if words.is_empty() {
            return Ok((0..roster.len()).collect());
        }
        let found = roster.index().find(&words, Index::exactly);
        Ok(if found.is_empty() { roster.index().find(&words, Index::nearly) } else { found })
    }
}

#[cfg(test)]
mod tests {
    use crate::protocol::testing::{DICTIONARY, STUDY, bundle};
    use crate::study::testing::{enrolled, study};

    #[test]
    fn whole_names_come_first_and_newcomers_are_found_at_once() {
        let (_folder, mut study) = study(&bundle(STUDY, DICTIONARY, "").unwrap());
        let mut add = |name| {
            enrolled(&mut study, "A", name, "age=30");
            ["cruz", "CRUZ a-0002", "0134", "Kruz", "xyz"].map(|text| study.search(text).unwrap())
        };
        assert_eq!(add("De la Cruz"), [vec![0], vec![], vec![0], vec![], vec![]]);
        add("Cruzado");
        assert_eq!(add("Crúz"), [vec![2, 1, 0], vec![1], vec![0, 1, 2], vec![2], vec![]]);
    }
}
