//! How the outcomes of a command's sequence calls become its reply.

use super::reply::Writer;
use crate::{
    error::Error,
    routing::{Call, Span},
};

/// Why `SET` and its kin are refused, where they are.
pub const NO_SETTING: &str = "setting a key could repeat a value";

/// What a reply looks like.
#[derive(Clone, Copy)]
pub enum Form {
    /// `INCR`'s.
    Integer,
    /// `GET`'s.
    String,
    /// `PAWL.MADVANCE`'s.
    Integers,
    /// `MGET`'s.
    Strings,
    /// `EXISTS`'s: how many of the keys are above 0.
    Existing,
    /// `SET`'s: OK, unless the key was above this.
    Set(u64),
    /// That of `SET … NX`: OK if the key rose, or else nil.
    SetIfRose,
    /// `SETNX`'s: 1 if the key rose, or else 0.
    Rose,
}

impl Form {
    #[inline]
    pub fn write(self, to: &mut Writer, calls: &[Call]) {
        // Clients look for an error in place of an array, not inside it.
        if let Some(error) = calls.iter().find_map(Call::error) {
            return to.error(error);
        }
        let spans = calls.iter().flat_map(Call::outcome);
        match self {
            Self::Existing => return to.integer(spans.filter(|span| span.last > 0).count()),
            Self::Integers | Self::Strings => to.array(calls.len()),
            _ => {}
        }
        spans.for_each(|span| self.write_one(to, span));
    }

    #[inline]
    fn write_one(self, to: &mut Writer, Span { first, last }: Span) {
        match self {
            Self::Integer | Self::Integers | Self::Existing => to.integer(last),
            Self::String | Self::Strings => to.decimal(last),
            Self::Rose => to.integer(u8::from(first < last)),
            Self::SetIfRose if first == last => to.optional(None::<&str>),
            Self::Set(target) if last > target => to.error(&Error::invalid(format!(
                "{NO_SETTING}: it stands at {last}, above {target}. PAWL.ADVANCE accepts that"
            ))),
            Self::Set(_) | Self::SetIfRose => to.status("OK"),
        }
    }
}
