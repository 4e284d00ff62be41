//! A command's name and arguments, read in place.

use std::ops::Range;

use pawl_protocol::Key;

use crate::error::Error;

/// The words of a request, where they were read.
#[derive(Clone, Copy)]
pub struct Words<'a> {
    pub input: &'a [u8],
    pub places: &'a [Range<usize>],
}

impl<'a> Words<'a> {
    #[inline]
    pub fn len(self) -> usize {
        self.places.len()
    }

    #[inline]
    pub fn get(self, index: usize) -> Option<&'a [u8]> {
        self.places.get(index).map(|place| &self.input[place.clone()])
    }

    /// Whether this word is there, and is `keyword` in any case.
    #[inline]
    pub fn is(self, index: usize, keyword: &str) -> bool {
        self.get(index).is_some_and(|word| word.eq_ignore_ascii_case(keyword.as_bytes()))
    }

    /// The error for too few words or too many.
    pub fn usage(self, arguments: &str) -> Error {
        let name = String::from_utf8_lossy(self.get(0).unwrap_or_default()).to_lowercase();
        Error::invalid(format!(
            "wrong number of arguments for '{name}' command: it takes {arguments}"
        ))
    }

    #[inline]
    pub fn key(self, index: usize) -> Result<Key, Error> {
        Ok(pawl_api::spelling::parse(self.get(index).unwrap_or_default())?)
    }
}
