//! Typed values over the store's versioned facts.
//!
//! A struct declared with [`facts!`] loads from the latest version of each fact, and saves as a new version of
//! each that differs. Its fields' names are the facts' kinds, so they are part of the stored format.

use anyhow::{Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::store::FactRow;

/// The most that one fact may hold, in bytes.
const LONGEST: usize = 100_000;

pub trait Slot {
    fn load(&mut self, item: u32, body: &str) -> Result<()>;

    /// The item and body of each part that differs from `before`.
    fn changes(&self, before: &Self) -> Result<Vec<(u32, String)>>;
}

/// One fact, which may be taken back.
impl<T: Serialize + DeserializeOwned + PartialEq> Slot for Option<T> {
    fn load(&mut self, _: u32, body: &str) -> Result<()> {
        *self = serde_json::from_str(body)?;
        Ok(())
    }

    fn changes(&self, before: &Self) -> Result<Vec<(u32, String)>> {
        Ok(if self == before { Vec::new() } else { vec![(0, serde_json::to_string(self)?)] })
    }
}

/// A list that only grows. Its items count from 1.
impl<T: Serialize + DeserializeOwned + PartialEq> Slot for Vec<T> {
    fn load(&mut self, item: u32, body: &str) -> Result<()> {
        self.truncate((item as usize).saturating_sub(1));
        self.push(serde_json::from_str(body)?);
        Ok(())
    }

    fn changes(&self, before: &Self) -> Result<Vec<(u32, String)>> {
        ensure!(self.len() >= before.len(), "Nothing stored can be removed.");
        let changed =
            self.iter().zip(1..).filter(|&(value, item)| before.get(item as usize - 1) != Some(value));
        changed.map(|(value, item)| Ok((item, serde_json::to_string(value)?))).collect()
    }
}

/// The next version of one item.
pub fn successor(stored: &[FactRow], kind: &str, item: u32, body: String) -> Result<FactRow> {
    ensure!(body.len() <= LONGEST, "That is more text than the limit of 100,000 characters.");
    let latest = stored.iter().rev().find(|row| row.kind == kind && row.item == item);
    let version = latest.map_or(1, |row| row.version + 1);
    Ok(FactRow { kind: kind.into(), item, version, body, ..FactRow::default() })
}

macro_rules! facts {
    ($(#[$meta:meta])* pub struct $name:ident { $($(#[$field_meta:meta])* pub $kind:ident: $type:ty,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct $name { $($(#[$field_meta])* pub $kind: $type,)* }

        impl $name {
            /// `stored` is in order of kind, item and version.
            pub(super) fn load(stored: &[$crate::store::FactRow]) -> anyhow::Result<Self> {
                use $crate::study::facts::Slot;
                let mut loaded = Self::default();
                for row in stored {
                    match row.kind.as_str() {
                        $(stringify!($kind) => loaded.$kind.load(row.item, &row.body)?,)*
                        _ => anyhow::bail!($crate::store::TOO_NEW),
                    }
                }
                Ok(loaded)
            }

            pub(super) fn changes(
                &self,
                stored: &[$crate::store::FactRow],
            ) -> anyhow::Result<Vec<$crate::store::FactRow>> {
                use $crate::study::facts::{Slot, successor};
                let (before, mut rows) = (Self::load(stored)?, Vec::new());
                $(for (item, body) in self.$kind.changes(&before.$kind)? {
                    rows.push(successor(stored, stringify!($kind), item, body)?);
                })*
                Ok(rows)
            }
        }
    };
}
pub(super) use facts;
