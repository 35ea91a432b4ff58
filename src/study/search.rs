//! Finding someone from a few letters or digits.

use anyhow::Result;
use compact_str::CompactString;

use super::spelling::{Closeness, Spelling, plain};
use super::{Study, Summary};

impl Summary {
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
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

    /// 0 if `word` is all of an ID or a name, 1 if it begins one, 2 if it is anywhere in one or in a phone number.
    fn rank(&self, word: &str, may_be_phone: bool) -> Option<u8> {
        let place = |text: &str| {
            let text = plain(text);
            text.find(word).map(|at| if at > 0 { 2 } else { u8::from(text.len() > word.len()) })
        };
        let in_phone = || self.phones().any(|phone| place(phone).is_some()).then_some(2);
        self.names()
            .chain([self.id.as_str()])
            .filter_map(place)
            .min()
            .or_else(|| may_be_phone.then(in_phone)?)
    }
}

impl Study {
    /// Indexes into the roster, the best match first. Every word must match, whatever its case or accents.
    /// If nobody matches, it is those whose names sound or are spelt nearly so.
    pub fn search(&self, text: &str) -> Result<Vec<usize>> {
        use rayon::prelude::*;
        let roster: &[Summary] = self.roster()?;
        let words: Vec<_> =
            text.split_whitespace().take(8).map(plain).filter(|word| !word.is_empty()).collect();
        if words.is_empty() {
            return Ok((0..roster.len()).collect());
        }
        let is_number = |word: &str| word.len() >= 3 && word.bytes().all(|byte| byte.is_ascii_digit());
        let rank = |(index, person): (usize, &Summary)| {
            Some((words.iter().map(|word| person.rank(word, is_number(word))).sum::<Option<u8>>()?, index))
        };
        let mut found: Vec<_> = roster.par_iter().enumerate().with_min_len(4096).filter_map(rank).collect();
        found.sort_by_key(|&(rank, _)| rank);
        if !found.is_empty() {
            return Ok(found.into_iter().map(|(_, index)| index).collect());
        }
        let mut spellings: Vec<_> = words.iter().map(|word| Spelling::new(word)).collect();
        let near = roster.iter().enumerate().filter(|(_, person)| {
            spellings.iter_mut().all(|word| person.names().any(|name| word.against(name) >= Closeness::Close))
        });
        Ok(near.map(|(index, _)| index).collect())
    }
}
